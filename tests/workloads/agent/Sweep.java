import java.lang.management.ManagementFactory;

/** Spends half a second of CPU time on one array, in one compiled method. */
public class Sweep {
    static long scatter(long[] cells) {
        long sum = 0;
        for (int i = 0, at = 0; i < 20000; i++, at = (at + 40503 + (int) (sum & 8)) % cells.length)
            sum += cells[at]++;
        return sum;
    }

    public static void main(String[] arguments) {
        long[] cells = new long[4 << 20];
        var clock = ManagementFactory.getThreadMXBean();
        long until = clock.getCurrentThreadCpuTime() + 500_000_000;
        while (clock.getCurrentThreadCpuTime() < until)
            scatter(cells);
        System.out.println(ProcessHandle.current().pid());
    }
}
