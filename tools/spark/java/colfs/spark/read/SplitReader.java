package colfs.spark.read;

import colfs.spark.Abi;
import colfs.spark.Column;
import colfs.spark.Native;
import java.util.List;
import org.apache.spark.sql.catalyst.InternalRow;
import org.apache.spark.sql.connector.read.InputPartition;
import org.apache.spark.sql.connector.read.PartitionReader;
import org.apache.spark.sql.connector.read.PartitionReaderFactory;
import org.apache.spark.sql.types.StructField;
import org.apache.spark.sql.types.StructType;
import org.apache.spark.sql.vectorized.ColumnarBatch;

/**
 * Reads one split on an executor. A batch lies in the library's buffers until the next is asked for.
 * Spark closes a reader when its task ends, fails or is cancelled, and that frees them.
 */
final class SplitReader implements PartitionReader<ColumnarBatch> {
    record Split(byte[] bytes) implements InputPartition {}

    record Factory(String path, List<Column> columns, StructType schema, long limit, int batchRows) implements PartitionReaderFactory {
        @Override
        public boolean supportColumnarReads(InputPartition partition) {
            return true;
        }

        @Override
        public PartitionReader<InternalRow> createReader(InputPartition partition) {
            throw new UnsupportedOperationException("colfs gives batches");
        }

        @Override
        public PartitionReader<ColumnarBatch> createColumnarReader(InputPartition partition) {
            return new SplitReader(this, (Split) partition);
        }
    }

    private final NativeVector[] vectors;
    private final ColumnarBatch batch;
    private long wanted;
    private long stream;
    private long array;

    private SplitReader(Factory scan, Split split) {
        StructField[] fields = scan.schema.fields();
        vectors = new NativeVector[fields.length];
        for (int i = 0; i < fields.length; i++) {
            vectors[i] = NativeVector.of(fields[i].name(), scan.columns.get(i), fields[i].dataType());
        }
        batch = new ColumnarBatch(vectors);
        wanted = scan.limit;
        stream = Native.scanSplit(Native.bytes(scan.path), split.bytes, scan.batchRows);
    }

    @Override
    public boolean next() {
        releaseBatch();
        array = wanted > 0 && stream != 0 ? Native.next(stream) : 0;
        if (array == 0) {
            return false;
        }
        for (int i = 0; i < vectors.length; i++) {
            vectors[i].point(Abi.pointer(array + Abi.ARRAY_CHILDREN, i));
        }
        batch.setNumRows((int) Math.min(Abi.word(array + Abi.ARRAY_LENGTH), wanted));
        wanted -= batch.numRows();
        return true;
    }

    @Override
    public ColumnarBatch get() {
        return batch;
    }

    private void releaseBatch() {
        if (array != 0) {
            Native.releaseArray(array);
            array = 0;
        }
    }

    @Override
    public void close() {
        releaseBatch();
        if (stream != 0) {
            Native.releaseStream(stream);
            stream = 0;
        }
    }
}
