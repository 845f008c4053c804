import java.io.PrintStream;
import java.nio.charset.StandardCharsets;
import java.sql.DriverManager;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.sql.Timestamp;
import java.time.LocalDate;

/** Does what a BI tool does through JDBC, and prints each row after a label, with tabs between. */
public class Jdbc {
    static final PrintStream OUT = new PrintStream(System.out, true, StandardCharsets.UTF_8);

    public static void main(String[] arguments) throws SQLException {
        try (var connection = DriverManager.getConnection(arguments[0], "bi", arguments[1])) {
            connection.setReadOnly(true);
            OUT.println("session\t" + connection.isValid(60) + "\t" + connection.getSchema() + "\t"
                    + connection.getTransactionIsolation());

            var monthly = connection.prepareStatement("""
                    SELECT date_trunc('month', create_time) AS month, count(DISTINCT sid) AS visitors,
                        avg(msg_count) AS messages
                    FROM visits WHERE create_time >= ? AND create_time < ? AND province = ? AND hour_of_day >= ?
                    GROUP BY 1""");
            var columns = monthly.getMetaData();
            for (int column = 1; column <= columns.getColumnCount(); column++) {
                OUT.println("result\t" + columns.getColumnLabel(column) + "\t" + columns.getColumnClassName(column)
                        + "\t" + columns.isNullable(column));
            }
            // From its fifth run on, the driver keeps a statement on the server and asks for binary values.
            for (int month = 1; month <= 12; month++) {
                var start = LocalDate.of(2019, month, 1);
                monthly.setTimestamp(1, Timestamp.valueOf(start.atStartOfDay()));
                monthly.setObject(2, start.plusMonths(1));
                monthly.setString(3, "广东");
                monthly.setInt(4, 9);
                print("month", monthly.executeQuery(), "month", "visitors", "messages");
            }

            connection.setAutoCommit(false);
            var paged = connection.prepareStatement(arguments[2]);
            paged.setFetchSize(700);
            print("chat", paged.executeQuery(), "session");
            try {
                connection.createStatement().execute("DELETE FROM visits");
            } catch (SQLException refusal) {
                OUT.println("refusal\t" + refusal.getSQLState());
            }
            connection.rollback();
            print("after", connection.createStatement().executeQuery("SELECT count(*) AS n FROM visits"), "n");
        }
    }

    static void print(String label, ResultSet rows, String... columns) throws SQLException {
        while (rows.next()) {
            var line = new StringBuilder(label);
            for (var column : columns) {
                line.append('\t').append(rows.getObject(column));
            }
            OUT.println(line);
        }
    }
}
