package colfs.spark.read;

import colfs.spark.Options;
import colfs.spark.Snapshot;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import org.apache.spark.sql.catalyst.InternalRow;
import org.apache.spark.sql.catalyst.expressions.GenericInternalRow;
import org.apache.spark.sql.connector.expressions.aggregate.Aggregation;
import org.apache.spark.sql.connector.expressions.aggregate.CountStar;
import org.apache.spark.sql.connector.expressions.filter.Predicate;
import org.apache.spark.sql.connector.read.LocalScan;
import org.apache.spark.sql.connector.read.Scan;
import org.apache.spark.sql.connector.read.SupportsPushDownAggregates;
import org.apache.spark.sql.connector.read.SupportsPushDownLimit;
import org.apache.spark.sql.connector.read.SupportsPushDownRequiredColumns;
import org.apache.spark.sql.connector.read.SupportsPushDownV2Filters;
import org.apache.spark.sql.types.DataTypes;
import org.apache.spark.sql.types.StructField;
import org.apache.spark.sql.types.StructType;

/** Takes over the columns, filters, limit and count of one query. */
public final class ColfsScanBuilder implements SupportsPushDownRequiredColumns, SupportsPushDownV2Filters, SupportsPushDownLimit, SupportsPushDownAggregates {
    private final Snapshot snapshot;
    private final StructType table;
    private final Options options;
    private final List<String> where;
    private final List<Predicate> pushed = new ArrayList<>();
    private StructType wanted;
    private long limit = Long.MAX_VALUE;
    private int counts;

    public ColfsScanBuilder(Snapshot snapshot, StructType table, Options options) {
        this.snapshot = snapshot;
        this.table = table;
        this.options = options;
        where = new ArrayList<>(options.list("where", "/"));
        wanted = table;
    }

    /** A nested column is read whole, whichever of its fields the query uses. */
    @Override
    public void pruneColumns(StructType required) {
        wanted = new StructType(Arrays.stream(required.fieldNames()).map(table::apply).toArray(StructField[]::new));
    }

    @Override
    public Predicate[] pushPredicates(Predicate[] filters) {
        Predicates predicates = new Predicates(snapshot, table);
        List<Predicate> left = new ArrayList<>();
        for (Predicate filter : filters) {
            List<String> texts = predicates.translate(filter);
            (texts == null ? left : pushed).add(filter);
            where.addAll(texts == null ? List.of() : texts);
        }
        return left.toArray(Predicate[]::new);
    }

    @Override
    public Predicate[] pushedPredicates() {
        return pushed.toArray(Predicate[]::new);
    }

    /** Each task stops at the limit, and Spark applies it to them all. */
    @Override
    public boolean pushLimit(int rows) {
        limit = rows;
        return true;
    }

    /** A count with predicates may have to read the table, which is work for the executors. */
    @Override
    public boolean supportCompletePushDown(Aggregation aggregation) {
        return where.isEmpty()
                && aggregation.groupByExpressions().length == 0
                && Arrays.stream(aggregation.aggregateExpressions()).allMatch(CountStar.class::isInstance);
    }

    @Override
    public boolean pushAggregation(Aggregation aggregation) {
        counts = supportCompletePushDown(aggregation) ? aggregation.aggregateExpressions().length : 0;
        return counts > 0;
    }

    @Override
    public Scan build() {
        if (counts > 0) {
            return new Count(snapshot.rows(), counts);
        }
        return new ColfsScan(snapshot, wanted, List.copyOf(where), limit, options.number("split_rows"), options.number("batch_size"));
    }

    /** The answer to count(*), which the version records. */
    private record Count(long total, int copies) implements LocalScan {
        @Override
        public InternalRow[] rows() {
            Object[] cells = new Object[copies];
            Arrays.fill(cells, total);
            return new InternalRow[] {new GenericInternalRow(cells)};
        }

        @Override
        public StructType readSchema() {
            StructType schema = new StructType();
            for (int i = 0; i < copies; i++) {
                schema = schema.add("count" + i, DataTypes.LongType, false);
            }
            return schema;
        }
    }
}
