import io.netty.bootstrap.ServerBootstrap;
import io.netty.channel.ChannelHandler;
import io.netty.channel.ChannelHandlerContext;
import io.netty.channel.ChannelInboundHandlerAdapter;
import io.netty.channel.DefaultEventLoop;
import io.netty.channel.EventLoop;
import io.netty.channel.nio.NioEventLoopGroup;
import io.netty.channel.socket.nio.NioServerSocketChannel;
import java.io.BufferedReader;
import java.io.InputStreamReader;
import java.lang.management.ManagementFactory;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.SplittableRandom;
import java.util.StringJoiner;
import java.util.concurrent.Callable;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;

/**
 * Netty's side of packages tasks and servers. It answers as package child describes.
 *
 * <p>The arguments are "serve HOST PORT", or "WORKLOAD SUBJECT SIZE". A workload is measured once for each
 * command "run NANOSECONDS".
 */
public final class Peer {
    static final int BURST = 100_000, BATCH = 256;
    static final long MILLISECOND = 1_000_000, HOUR = 3_600_000 * MILLISECOND;

    /** Works until about the end, and says how much it did. */
    interface Work {
        long until(long end) throws Exception;
    }

    /** Makes one measurement. */
    interface Measurement {
        Map<String, Double> take(long duration) throws Exception;
    }

    /** Has cache lines to itself. */
    static final class Counter {
        private final long[] padded = new long[33];

        long add() {
            return ++padded[16];
        }

        long get() {
            return padded[16];
        }
    }

    public static void main(String[] args) {
        try {
            if (args[0].equals("serve")) {
                serve(args[1], Integer.parseInt(args[2]));
            } else {
                answer(prepare(args[0], args[1], Integer.parseInt(args[2])));
            }
            System.exit(0);
        } catch (Exception e) {
            e.printStackTrace();
            System.exit(1);
        }
    }

    static void reply(Map<String, Double> sample) {
        StringJoiner line = new StringJoiner(",", "sample {", "}");
        sample.forEach((key, value) -> line.add("\"" + key + "\":" + value));
        System.out.println(line);
    }

    static void answer(Measurement measurement) throws Exception {
        BufferedReader commands = new BufferedReader(new InputStreamReader(System.in));
        for (String command; (command = commands.readLine()) != null; ) {
            reply(measurement.take(Long.parseLong(command.split(" ")[1])));
        }
    }

    static Measurement prepare(String workload, String subject, int size) throws Exception {
        EventLoop loop = start(subject);
        switch (workload) {
            case "execute":
                return compiled(execute(loop, size));
            case "pingpong":
                return compiled(pingPong(loop, start(subject)));
            case "submit":
                return compiled(submit(loop));
            case "timers":
                return compiled(timers(loop, size));
            case "lateness":
                List<Long> late = new ArrayList<>();
                Measurement chain = compiled(lateness(loop, late));
                return duration -> {
                    chain.take(duration); // The CPU clock is too coarse for its figures.
                    Collections.sort(late);
                    return Map.of("p50", rank(late, 50), "p99", rank(late, 99));
                };
            default:
                throw new IllegalArgumentException("no workload " + workload);
        }
    }

    static double rank(List<Long> sorted, int percent) {
        return sorted.get((sorted.size() * percent + 99) / 100 - 1);
    }

    static EventLoop start(String subject) {
        return subject.endsWith("DefaultEventLoop") ? new DefaultEventLoop() : new NioEventLoopGroup(1).next();
    }

    static double compiling() {
        return ManagementFactory.getCompilationMXBean().getTotalCompilationTime() * MILLISECOND;
    }

    static long cpu() {
        return ManagementFactory.getPlatformMXBean(com.sun.management.OperatingSystemMXBean.class).getProcessCpuTime();
    }

    /** Warms up in slices, four at least, until the compiler has had little to do in two in a row. */
    static Measurement compiled(Work work) throws Exception {
        long slice = 200 * MILLISECOND;
        cpu(); // loads its classes
        for (int i = 0, quiet = 0; i < 25 && (i < 4 || quiet < 2); i++) {
            double before = compiling();
            work.until(System.nanoTime() + slice);
            quiet = compiling() - before < slice / 20 ? quiet + 1 : 0;
        }
        return duration -> measure(work, duration);
    }

    static Map<String, Double> measure(Work work, long duration) throws Exception {
        work.until(System.nanoTime() + duration / 4);
        long cpu = cpu(), start = System.nanoTime();
        double ops = work.until(start + duration), elapsed = System.nanoTime() - start;
        double used = cpu() - cpu;
        return Map.of("rate", ops / elapsed * 1e9, "time", elapsed / ops, "cpu", used / ops);
    }

    static Work repeat(Callable<Integer> step) {
        return end -> {
            long ops = 0;
            do {
                ops += step.call();
            } while (System.nanoTime() < end);
            return ops;
        };
    }

    static void check(boolean ok, String otherwise) {
        if (!ok) {
            System.err.println(otherwise);
            System.exit(1); // a loop would only log an exception
        }
    }

    static Work execute(EventLoop loop, int producers) {
        int each = BURST / producers;
        var pool = java.util.concurrent.Executors.newFixedThreadPool(producers);
        return repeat(() -> {
            Counter ran = new Counter();
            Runnable task = ran::add;
            Callable<Void> flood = () -> {
                for (int i = 0; i < each; i++) {
                    loop.execute(task);
                }
                return null;
            };
            pool.invokeAll(Collections.nCopies(producers, flood));
            check(loop.submit(ran::get).get() == each * producers, "not every task ran");
            return each * producers;
        });
    }

    static Work pingPong(EventLoop here, EventLoop there) {
        return end -> {
            Counter trips = new Counter();
            CompletableFuture<Long> done = new CompletableFuture<>();
            there.execute(new Runnable() {
                final Runnable ping = () -> {
                    if (trips.add() % 16 == 0 && System.nanoTime() >= end) {
                        done.complete(trips.get());
                    } else {
                        there.execute(this);
                    }
                };

                @Override
                public void run() {
                    here.execute(ping);
                }
            });
            return done.get();
        };
    }

    static Work submit(EventLoop loop) {
        Counter ran = new Counter(), calls = new Counter();
        Callable<Long> task = ran::add;
        return repeat(() -> {
            for (int i = 0; i < BATCH; i++) {
                check(loop.submit(task).get() == calls.add(), "a call returned another's result");
            }
            return BATCH;
        });
    }

    static Work timers(EventLoop loop, int pending) throws Exception {
        SplittableRandom random = new SplittableRandom(1);
        Runnable never = () -> check(false, "a timer fired an hour early");
        loop.submit(() -> {
            for (int i = 0; i < pending; i++) {
                loop.schedule(never, random.nextLong(HOUR, 2 * HOUR), TimeUnit.NANOSECONDS);
            }
        }).get();
        System.gc();
        return end -> {
            CompletableFuture<Long> done = new CompletableFuture<>();
            loop.execute(new Runnable() {
                long ops;

                @Override
                public void run() {
                    for (int i = 0; i < BATCH; i++) {
                        check(loop.schedule(never, random.nextLong(HOUR, 2 * HOUR), TimeUnit.NANOSECONDS).cancel(false),
                                "a pending timer could not be canceled");
                    }
                    ops += BATCH;
                    if (System.nanoTime() < end) {
                        loop.execute(this);
                    } else {
                        done.complete(ops);
                    }
                }
            });
            return done.get();
        };
    }

    static Work lateness(EventLoop loop, List<Long> late) {
        SplittableRandom random = new SplittableRandom(1);
        return end -> {
            late.clear();
            CompletableFuture<Integer> done = new CompletableFuture<>();
            loop.execute(new Runnable() {
                @Override
                public void run() {
                    long delay = random.nextLong(MILLISECOND, 2 * MILLISECOND), due = System.nanoTime() + delay;
                    loop.schedule(() -> {
                        late.add(System.nanoTime() - due);
                        if (due < end) {
                            run();
                        } else {
                            done.complete(late.size());
                        }
                    }, delay, TimeUnit.NANOSECONDS);
                }
            });
            return done.get();
        };
    }

    @ChannelHandler.Sharable
    static final class Echo extends ChannelInboundHandlerAdapter {
        long reads;

        @Override
        public void channelRead(ChannelHandlerContext ctx, Object message) {
            reads++;
            ctx.write(message, ctx.voidPromise());
        }

        @Override
        public void channelReadComplete(ChannelHandlerContext ctx) {
            ctx.flush();
        }

        @Override
        public void exceptionCaught(ChannelHandlerContext ctx, Throwable cause) {
            ctx.close();
        }
    }

    static double live() {
        System.gc();
        double live = 0;
        for (var pool : ManagementFactory.getMemoryPoolMXBeans()) {
            live += pool.getCollectionUsage() == null ? 0 : pool.getCollectionUsage().getUsed();
        }
        return live;
    }

    static void serve(String host, int port) throws Exception {
        NioEventLoopGroup group = new NioEventLoopGroup(1);
        Echo echo = new Echo();
        new ServerBootstrap().group(group).channel(NioServerSocketChannel.class).childHandler(echo).bind(host, port).sync();
        BufferedReader commands = new BufferedReader(new InputStreamReader(System.in));
        for (String command; (command = commands.readLine()) != null; ) {
            if (command.startsWith("memory")) {
                reply(Map.of("live", live()));
                continue;
            }
            reply(group.submit(() -> Map.of("reads", (double) echo.reads,
                    "loop", (double) ManagementFactory.getThreadMXBean().getCurrentThreadCpuTime())).get());
        }
    }
}
