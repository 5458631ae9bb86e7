import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.List;

/** `keepBuffer` keeps 5,000 direct buffers of 10,000 bytes. */
public class Buffers {
    static final List<ByteBuffer> kept = new ArrayList<>();

    static void keepBuffer() {
        kept.add(ByteBuffer.allocateDirect(10000));
    }

    public static void main(String[] arguments) {
        for (int i = 0; i < 5000; i++) {
            keepBuffer();
        }
    }
}
