import java.io.BufferedReader;
import java.io.InputStreamReader;
import java.util.concurrent.Callable;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.zip.Deflater;

/** Keeps a pool and the collector busy. For each line of input, it prints what a job gives. */
public class Workers {
    static String job() {
        Deflater deflater = new Deflater();
        deflater.setInput(new byte[100000]);
        deflater.finish();
        int length = deflater.deflate(new byte[100000]);
        deflater.end();
        return length > 0 && length < 1000 ? "ok" : "wrong";
    }

    public static void main(String[] arguments) throws Exception {
        ExecutorService pool = Executors.newFixedThreadPool(3);
        Callable<String> job = Workers::job;
        new Thread(() -> {
            try {
                while (pool.submit(job).get().equals("ok"))
                    continue;
            } catch (Exception error) {
                error.printStackTrace();
            }
            System.exit(1);
        }).start();
        BufferedReader input = new BufferedReader(new InputStreamReader(System.in));
        while (input.readLine() != null)
            System.out.println(pool.submit(job).get());
        System.exit(0);
    }
}
