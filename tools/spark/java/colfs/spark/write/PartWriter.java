package colfs.spark.write;

import colfs.spark.Native;
import java.io.IOException;
import java.io.InterruptedIOException;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.SynchronousQueue;
import java.util.concurrent.TimeUnit;
import org.apache.arrow.memory.BufferAllocator;
import org.apache.arrow.vector.VectorSchemaRoot;
import org.apache.spark.sql.catalyst.InternalRow;
import org.apache.spark.sql.connector.write.DataWriter;
import org.apache.spark.sql.connector.write.WriterCommitMessage;
import org.apache.spark.sql.execution.arrow.ArrowWriter;
import org.apache.spark.sql.types.StructType;
import org.apache.spark.sql.util.ArrowUtils;

/**
 * Stages one task's rows, with their zones, where no reader sees them. Spark pushes rows and the
 * library pulls batches, so the library's call runs on a thread of its own.
 */
final class PartWriter implements DataWriter<InternalRow>, Native.Rows {
    record Part(byte[] bytes) implements WriterCommitMessage {}

    private record Lent(VectorSchemaRoot vectors, Structs structs) {}

    /** A page's rows. */
    private static final int BATCH_ROWS = 8192;

    private static final long BATCH_BYTES = 16 << 20;
    private static final int ROWS_BETWEEN_WEIGHINGS = 16;
    private static final long END = 0;
    private static final long GIVE_UP = -1;
    private static final long POLL_MILLIS = 20;

    private final byte[] path;
    private final StructType schema;
    private final BufferAllocator allocator = ArrowUtils.rootAllocator().newChildAllocator("colfs", 0, Long.MAX_VALUE);
    private final SynchronousQueue<Long> arrays = new SynchronousQueue<>();
    private final Map<Long, Lent> lent = new ConcurrentHashMap<>();
    private final CompletableFuture<byte[]> part;
    private volatile boolean aborted;
    private ArrowWriter batch;
    private int rows;

    PartWriter(String path, StructType schema) {
        this.path = Native.bytes(path);
        this.schema = schema;
        part = CompletableFuture.supplyAsync(this::stage, work -> new Thread(work, "colfs-stage").start());
    }

    private byte[] stage() {
        try (Structs structs = new Structs()) {
            return Native.stage(path, structs.schema(schema), this);
        }
    }

    @Override
    public long next() {
        try {
            Long array = null;
            while (array == null && !aborted) {
                array = arrays.poll(POLL_MILLIS, TimeUnit.MILLISECONDS);
            }
            return array == null ? GIVE_UP : array;
        } catch (InterruptedException interrupted) {
            return GIVE_UP;
        }
    }

    @Override
    public void release(long array) {
        Lent returned = lent.remove(array);
        returned.structs.close();
        returned.vectors.close();
    }

    private byte[] outcome() {
        try {
            return part.join();
        } catch (CompletionException error) {
            throw error.getCause() instanceof RuntimeException cause ? cause : error;
        }
    }

    /** Waits until the library takes it, or has failed. */
    private void send(long array) throws IOException {
        try {
            while (!arrays.offer(array, POLL_MILLIS, TimeUnit.MILLISECONDS)) {
                if (part.isDone()) {
                    outcome();
                    return;
                }
            }
        } catch (InterruptedException interrupted) {
            Thread.currentThread().interrupt();
            throw new InterruptedIOException("the task was cancelled");
        }
    }

    private void flush() throws IOException {
        batch.finish();
        Lent full = new Lent(batch.root(), new Structs());
        long array = full.structs.array(full.vectors);
        lent.put(array, full);
        batch = null;
        rows = 0;
        send(array);
    }

    @Override
    public void write(InternalRow row) throws IOException {
        if (batch == null) {
            batch = ArrowWriter.create(VectorSchemaRoot.create(ArrowUtils.toArrowSchema(schema, "UTC", true, false), allocator));
        }
        batch.write(row);
        rows++;
        boolean weigh = rows < ROWS_BETWEEN_WEIGHINGS || rows % ROWS_BETWEEN_WEIGHINGS == 0;
        if (rows == BATCH_ROWS || (weigh && batch.sizeInBytes() >= BATCH_BYTES)) {
            flush();
        }
    }

    @Override
    public Part commit() throws IOException {
        if (batch != null) {
            flush();
        }
        send(END);
        return new Part(outcome());
    }

    @Override
    public void abort() {
        aborted = true;
        byte[] staged = part.exceptionally(failure -> null).join();
        if (staged != null) {
            Native.discard(path, new byte[][] {staged});
        }
    }

    @Override
    public void close() {
        aborted = true;
        part.exceptionally(failure -> null).join();
        lent.keySet().forEach(this::release);
        if (batch != null) {
            batch.root().close();
            batch = null;
        }
        allocator.close();
    }
}
