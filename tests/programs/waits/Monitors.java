/** Four threads share a monitor while a fifth idles. Prints the nanoseconds spent entering it. */
public class Monitors {
    static final Object STORE = new Object(), BELL = new Object();
    static long waitedNs;

    static void update() {
        for (int i = 0; i < 20; i++) {
            long start = System.nanoTime();
            synchronized (STORE) {
                waitedNs += System.nanoTime() - start;
                java.util.concurrent.locks.LockSupport.parkNanos(5_000_000);
            }
        }
    }

    public static void main(String[] arguments) throws InterruptedException {
        Thread[] threads = new Thread[4];
        for (int i = 0; i < threads.length; i++)
            (threads[i] = new Thread(Monitors::update)).start();
        synchronized (BELL) {
            BELL.wait(300);
        }
        for (Thread thread : threads)
            thread.join();
        System.out.println(waitedNs);
    }
}
