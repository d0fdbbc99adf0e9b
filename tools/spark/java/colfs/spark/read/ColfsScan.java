package colfs.spark.read;

import colfs.spark.Column;
import colfs.spark.Native;
import colfs.spark.Snapshot;
import java.util.Arrays;
import java.util.List;
import java.util.OptionalLong;
import org.apache.spark.sql.SparkSession;
import org.apache.spark.sql.connector.read.Batch;
import org.apache.spark.sql.connector.read.InputPartition;
import org.apache.spark.sql.connector.read.PartitionReaderFactory;
import org.apache.spark.sql.connector.read.Statistics;
import org.apache.spark.sql.connector.read.SupportsReportStatistics;
import org.apache.spark.sql.types.StructType;

/** A planned scan. Equal ones give equal rows, so Spark may reuse one's results for another. */
record ColfsScan(Snapshot snapshot, StructType readSchema, List<String> where, long limit, long splitRows, int batchRows)
        implements Batch, SupportsReportStatistics {
    /** A task costs as much to start as it does to read this many rows. */
    private static final long SPLIT_ROWS_MIN = 1 << 17;

    private static final long SPLIT_ROWS_MAX = 1 << 22;
    

    @Override
    public Batch toBatch() {
        return this;
    }

    @Override
    public String description() {
        String text = "colfs " + snapshot.path() + ", PushedPredicates: " + where;
        return limit == Long.MAX_VALUE ? text : text + ", PushedLimit: " + limit;
    }

    /** Counts the blocks that the zones do not rule out. */
    @Override
    public Statistics estimateStatistics() {
        long rows = 0;
        long bytes = 0;
        for (byte[] split : splits()) {
            long[] size = Native.splitSize(split);
            rows += size[0];
            bytes += size[1] + Long.BYTES * size[0];
        }
        return new Estimate(OptionalLong.of(bytes), OptionalLong.of(rows));
    }

    private List<Column> columns() {
        return Arrays.stream(readSchema.fieldNames()).map(snapshot::require).toList();
    }

    private byte[][] splits() {
        long share = snapshot.rows() / SparkSession.active().sparkContext().defaultParallelism() + 1;
        long rows = splitRows > 0 ? splitRows : Math.max(SPLIT_ROWS_MIN, Math.min(share, SPLIT_ROWS_MAX));
        return snapshot.split(columns().stream().map(Column::name).toList(), where, rows);
    }

    @Override
    public InputPartition[] planInputPartitions() {
        return Arrays.stream(splits()).map(SplitReader.Split::new).toArray(InputPartition[]::new);
    }

    @Override
    public PartitionReaderFactory createReaderFactory() {
        return new SplitReader.Factory(snapshot.path(), columns(), readSchema, limit, batchRows);
    }

    private record Estimate(OptionalLong sizeInBytes, OptionalLong numRows) implements Statistics {}
}
