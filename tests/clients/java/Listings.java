import java.io.PrintStream;
import java.lang.reflect.InvocationTargetException;
import java.nio.charset.StandardCharsets;
import java.sql.DatabaseMetaData;
import java.sql.DriverManager;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.sql.SQLFeatureNotSupportedException;

/**
 * Calls every method of DatabaseMetaData that gives a listing or takes no argument. Prints the method's name, and then
 * each row as its columns' names and values, with tabs between.
 */
public class Listings {
    static final PrintStream OUT = new PrintStream(System.out, true, StandardCharsets.UTF_8);

    public static void main(String[] arguments) throws Exception {
        try (var connection = DriverManager.getConnection(arguments[0], "bi", arguments[1])) {
            for (var method : DatabaseMetaData.class.getMethods()) {
                var types = method.getParameterTypes();
                if (types.length > 0 && method.getReturnType() != ResultSet.class) {
                    continue;
                }
                var name = method.getName() + (method.getName().equals("getSchemas") ? types.length : "");
                try {
                    print(name, method.invoke(connection.getMetaData(), argumentsOf(method.getName(), types)));
                } catch (InvocationTargetException failure) {
                    if (!(failure.getCause() instanceof SQLFeatureNotSupportedException)) {
                        throw new SQLException(name, failure.getCause());
                    }
                    OUT.println("not in the driver\tname\t" + name);
                }
            }
        }
    }

    /** The texts are a catalogue, a schema, a table and a column, or twice the first three. */
    static Object[] argumentsOf(String method, Class<?>[] types) {
        var isOfOneTable = method.matches(".*(Column|Key|Index|Cross|Row).*") && !method.matches(".*(Proc|Func).*");
        var table = isOfOneTable ? "visits" : "%";
        Object[] texts = {null, "public", table, method.equals("getCrossReference") ? null : "%", "public", table};
        var values = new Object[types.length];
        for (int place = 0; place < types.length; place++) {
            if (types[place] == String.class) {
                values[place] = texts[place];
            } else if (types[place] == int.class) {
                values[place] = 0;
            } else if (types[place] == boolean.class) {
                values[place] = false;
            }
        }
        return values;
    }

    static void print(String name, Object answer) throws SQLException {
        if (!(answer instanceof ResultSet rows)) {
            OUT.println(name + "\tvalue\t" + answer);
            return;
        }
        OUT.println(name);
        while (rows.next()) {
            var line = new StringBuilder(name);
            for (int column = 1; column <= rows.getMetaData().getColumnCount(); column++) {
                line.append('\t').append(rows.getMetaData().getColumnLabel(column).toUpperCase());
                line.append('\t').append(rows.getString(column));
            }
            OUT.println(line);
        }
    }
}
