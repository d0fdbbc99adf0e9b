package colfs.spark.write;

import colfs.spark.Column;
import colfs.spark.Native;
import colfs.spark.Snapshot;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.util.Arrays;
import java.util.Objects;
import java.util.Optional;
import org.apache.spark.sql.catalyst.InternalRow;
import org.apache.spark.sql.connector.write.BatchWrite;
import org.apache.spark.sql.connector.write.DataWriter;
import org.apache.spark.sql.connector.write.DataWriterFactory;
import org.apache.spark.sql.connector.write.PhysicalWriteInfo;
import org.apache.spark.sql.connector.write.SupportsTruncate;
import org.apache.spark.sql.connector.write.Write;
import org.apache.spark.sql.connector.write.WriteBuilder;
import org.apache.spark.sql.connector.write.WriterCommitMessage;
import org.apache.spark.sql.types.StructField;
import org.apache.spark.sql.types.StructType;

/** A write: each task stages a part, and the driver commits one for each task, as one version. */
public record ColfsWrite(String path, StructType schema, boolean overwrite) implements SupportsTruncate, Write {
    /** Whether the dataset is missing. This makes its store, if that is missing too. */
    public static boolean isUnwritten(String path) {
        return Snapshot.find(Native.text(Native.prepare(Native.bytes(path)))).isEmpty();
    }

    public static void createEmpty(String path, StructType schema) {
        new ColfsWrite(path, schema, false).toBatch().commit(new WriterCommitMessage[0]);
    }

    @Override
    public WriteBuilder truncate() {
        return new ColfsWrite(path, schema, true);
    }

    @Override
    public Write build() {
        return this;
    }

    @Override
    public BatchWrite toBatch() {
        String prepared = Native.text(Native.prepare(Native.bytes(path)));
        Job job = new Job(prepared, spelledAs(overwrite ? Optional.empty() : Snapshot.find(prepared)), overwrite);
        // A name or type that cannot be stored is refused before any task runs.
        job.abort(job.noRows());
        return job;
    }

    /** The schema, with each name as the dataset has it. */
    private StructType spelledAs(Optional<Snapshot> stored) {
        StructType spelled = new StructType();
        for (StructField field : schema.fields()) {
            String name = stored.flatMap(dataset -> dataset.match(field.name())).map(Column::name).orElse(field.name());
            spelled = spelled.add(name, field.dataType());
        }
        return spelled;
    }

    private record Job(String path, StructType schema, boolean overwrite) implements BatchWrite, DataWriterFactory {
        @Override
        public DataWriterFactory createBatchWriterFactory(PhysicalWriteInfo info) {
            return this;
        }

        @Override
        public DataWriter<InternalRow> createWriter(int partition, long task) {
            return new PartWriter(path, schema);
        }

        WriterCommitMessage[] noRows() {
            try (PartWriter writer = new PartWriter(path, schema)) {
                return new WriterCommitMessage[] {writer.commit()};
            } catch (IOException error) {
                throw new UncheckedIOException(error);
            }
        }

        private static byte[][] parts(WriterCommitMessage[] messages) {
            return Arrays.stream(messages).filter(Objects::nonNull).map(message -> ((PartWriter.Part) message).bytes()).toArray(byte[][]::new);
        }

        @Override
        public void commit(WriterCommitMessage[] messages) {
            Native.commit(Native.bytes(path), overwrite, parts(messages.length > 0 ? messages : noRows()));
        }

        @Override
        public void abort(WriterCommitMessage[] messages) {
            Native.discard(Native.bytes(path), parts(messages));
        }
    }
}
