// Functions whose mangled names have what looks like a compiler's suffix, or characters beyond
// ASCII. `Order::clone` makes 1,000 allocations, `Order::default` 1, `Größe::pack` 30 and `größe` 7.
#![allow(uncommon_codepoints)]

struct Order(Box<[u8; 64]>);
struct Größe;

fn keep<T>(block: Box<T>) -> Box<T> {
    let address = Box::into_raw(block);
    unsafe { Box::from_raw(std::ptr::read_volatile(&address)) }
}

impl Clone for Order {
    #[inline(never)]
    fn clone(&self) -> Order {
        Order(keep(Box::new(*self.0)))
    }
}

impl Default for Order {
    #[inline(never)]
    fn default() -> Order {
        Order(keep(Box::new([1; 64])))
    }
}

mod part {
    pub trait Pack {
        fn pack(&self);
    }
}

impl part::Pack for Größe {
    #[inline(never)]
    fn pack(&self) {
        keep(Box::new([2u8; 32]));
    }
}

#[inline(never)]
fn größe() {
    keep(Box::new([3u8; 16]));
}

fn main() {
    let order = Order::default();
    for _ in 0..1000 {
        drop(order.clone());
    }
    for _ in 0..30 {
        part::Pack::pack(&Größe);
    }
    for _ in 0..7 {
        größe();
    }
}
