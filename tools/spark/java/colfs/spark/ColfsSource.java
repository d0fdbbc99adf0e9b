package colfs.spark;

import java.util.List;
import java.util.Map;
import org.apache.spark.sql.connector.catalog.Table;
import org.apache.spark.sql.connector.catalog.TableProvider;
import org.apache.spark.sql.connector.expressions.Transform;
import org.apache.spark.sql.sources.DataSourceRegister;
import org.apache.spark.sql.types.StructType;
import org.apache.spark.sql.util.CaseInsensitiveStringMap;

/** The data source that `format("colfs")` and `USING colfs` find. Spark makes one for each use. */
public final class ColfsSource implements TableProvider, DataSourceRegister {
    /** The version whose schema was given out, so that the table reads that same one. */
    private Snapshot described;

    @Override
    public String shortName() {
        return "colfs";
    }

    /** A write brings its own schema, and may make the dataset. */
    @Override
    public boolean supportsExternalMetadata() {
        return true;
    }

    @Override
    public StructType inferSchema(CaseInsensitiveStringMap given) {
        Options options = new Options(given);
        described = Snapshot.open(options.path(), options.text("version"));
        List<Column> chosen = options.list("columns", ",").stream().map(String::strip).map(described::require).toList();
        return Column.structOf(chosen.isEmpty() ? described.columns() : chosen);
    }

    @Override
    public Table getTable(StructType schema, Transform[] partitioning, Map<String, String> properties) {
        if (partitioning.length > 0) {
            throw new ColfsException("a dataset has no partitions; sort by the column, and zonemaps do the same work");
        }
        return new ColfsTable(new Options(new CaseInsensitiveStringMap(properties)), schema, described);
    }
}
