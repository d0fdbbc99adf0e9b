package colfs.spark.read;

import colfs.spark.Column;
import colfs.spark.Snapshot;
import java.time.LocalDate;
import java.time.LocalDateTime;
import java.time.temporal.ChronoUnit;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.apache.spark.sql.connector.expressions.Expression;
import org.apache.spark.sql.connector.expressions.Literal;
import org.apache.spark.sql.connector.expressions.NamedReference;
import org.apache.spark.sql.connector.expressions.filter.Predicate;
import org.apache.spark.sql.types.DataType;
import org.apache.spark.sql.types.DataTypes;
import org.apache.spark.sql.types.Decimal;
import org.apache.spark.sql.types.DecimalType;
import org.apache.spark.sql.types.StructType;
import org.apache.spark.unsafe.types.UTF8String;

/** Spark's filters as predicates, where the two mean exactly the same. Null leaves one to Spark. */
record Predicates(Snapshot snapshot, StructType schema) {
    private static final String OR = ".or";
    private static final Map<String, String> OPERATORS =
            Map.ofEntries(
                    Map.entry("=", "eq"),
                    Map.entry("<=>", "eq"),
                    Map.entry("<>", "ne"),
                    Map.entry("<", "lt"),
                    Map.entry("<=", "le"),
                    Map.entry(">", "gt"),
                    Map.entry(">=", "ge"),
                    Map.entry("IN", "in"),
                    Map.entry("STARTS_WITH", "prefix"),
                    Map.entry("CONTAINS", "contains"),
                    Map.entry("IS_NULL", "null"),
                    Map.entry("IS_NOT_NULL", "notnull"));
    private static final Map<String, String> NEGATED =
            Map.of("=", "ne", "IN", "notin", "IS_NULL", "notnull", "IS_NOT_NULL", "null");
    /** Kinds that do not compare in Spark as they are stored, or have no comparisons here. */
    private static final Set<String> UNTESTABLE = Set.of("n", "tt", "tD", "Z", "+l", "+w", "+m", "+s");

    private static final LocalDateTime EPOCH = LocalDate.EPOCH.atStartOfDay();

    /** One predicate, or several with `.or` between them. */
    List<String> translate(Predicate filter) {
        Expression[] parts = filter.children();
        if (filter.name().equals("OR")) {
            List<String> left = translate((Predicate) parts[0]);
            List<String> right = translate((Predicate) parts[1]);
            if (left == null || right == null) {
                return null;
            }
            List<String> either = new ArrayList<>(left);
            either.add(OR);
            either.addAll(right);
            return either;
        }
        String text = filter.name().equals("NOT") ? comparison((Predicate) parts[0], NEGATED) : comparison(filter, OPERATORS);
        return text == null ? null : List.of(text);
    }

    private String comparison(Predicate filter, Map<String, String> operators) {
        String operator = operators.get(filter.name());
        Expression[] parts = filter.children();
        Column column = operator == null ? null : testable(parts[0], operator);
        if (column == null) {
            return null;
        }
        String text = escape(column.name()) + "." + operator;
        List<String> values = new ArrayList<>();
        for (int i = 1; i < parts.length; i++) {
            values.add(parts[i] instanceof Literal<?> literal ? spell(literal, column.sparkType(), operator) : null);
        }
        if (values.contains(null) || values.isEmpty() != operator.endsWith("null")) {
            return null;
        }
        return values.isEmpty() ? text : text + "." + String.join(",", values);
    }

    private Column testable(Expression operand, String operator) {
        if (!(operand instanceof NamedReference reference) || reference.fieldNames().length != 1) {
            return null;
        }
        String name = reference.fieldNames()[0];
        Column column = snapshot.require(name);
        // The longest name that fits a predicate wins, and that might be another column's.
        boolean shadowed = snapshot.columns().stream().anyMatch(other -> other.name().startsWith(column.name() + "." + operator));
        boolean asStored = schema.apply(name).dataType().equals(column.sparkType());
        return shadowed || !asStored || name.contains("%") || UNTESTABLE.contains(column.kind()) ? null : column;
    }

    private static String spell(Literal<?> literal, DataType type, String operator) {
        Object value = literal.value();
        boolean decimals = type instanceof DecimalType && value instanceof Decimal;
        if (value == null || !(decimals || literal.dataType().equals(type))) {
            return null;
        } else if (value instanceof UTF8String text) {
            return text.isValid() && text.toString().indexOf(0) < 0 ? escape(text.toString()) : null;
        } else if (value instanceof Decimal number) {
            return number.toJavaBigDecimal().toPlainString();
        } else if (type.equals(DataTypes.DateType)) {
            LocalDate day = LocalDate.ofEpochDay((Integer) value);
            return isUsual(day) ? day.toString() : null;
        } else if (type.equals(DataTypes.TimestampType) || type.equals(DataTypes.TimestampNTZType)) {
            LocalDateTime moment = EPOCH.plus((Long) value, ChronoUnit.MICROS);
            return isUsual(moment.toLocalDate()) ? moment.toString() : null;
        } else if (value instanceof Float || value instanceof Double) {
            // Whether Spark's IN takes -0 for 0 depends on the length of the list.
            return operator.endsWith("in") ? null : value.toString();
        }
        return value instanceof Number || value instanceof Boolean ? value.toString() : null;
    }

    private static boolean isUsual(LocalDate day) {
        return day.getYear() >= 1 && day.getYear() <= 9999;
    }

    private static String escape(String text) {
        return text.replace("%", "%25").replace("/", "%2F").replace(",", "%2C");
    }
}
