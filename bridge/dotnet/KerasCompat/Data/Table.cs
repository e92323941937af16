using System.Data.Common;

namespace KerasCompat;

/// <summary>
/// Named features and labels, from records, a query or a file. <see cref="Model.Fit"/>, <see cref="Model.Evaluate"/> and
/// <see cref="Model.Predict"/> take one, and give each input the feature of its name. Each array that it gives is a new copy.
/// </summary>
public sealed class Table : Handle
{
    private Table()
    {
    }

    /// <summary>The number of rows.</summary>
    public int Length => Invoke<int>("__len__");

    /// <summary>The names of the features, in the order of the columns of <see cref="X"/>.</summary>
    public IReadOnlyList<string> FeatureNames => Get<string[]>("feature_names");

    /// <summary>The name of each class, in the order of the labels. Empty unless the label is text, an enum or a bool.</summary>
    public IReadOnlyList<string> ClassNames => Py.Call<string[]>("data.table_class_names", this);

    /// <summary>All the features, as float32 of shape (rows, features).</summary>
    /// <exception cref="ArgumentException">A feature is text or a date.</exception>
    public NDArray X => Get<NDArray>("x");

    /// <summary>The labels: float32, or int32 positions in <see cref="ClassNames"/>. Several labels are its columns.</summary>
    /// <exception cref="ArgumentException">The table has no label.</exception>
    public NDArray Y => Get<NDArray>("y");

    /// <summary>Each feature by name, as <see cref="this[string]"/> gives it.</summary>
    public NamedArrays Features => new(Py.Call<Dictionary<string, NDArray>>("tables.features", this));

    /// <summary>One feature, in its own type.</summary>
    /// <param name="name">Its name, in any letter case.</param>
    /// <returns>
    /// An array of shape (rows, 1). Dates are int64 microseconds since 1970, with <see cref="long.MinValue"/> for a gap.
    /// Other gaps are NaN or empty strings, so integers and bools with gaps come as float64.
    /// </returns>
    /// <exception cref="ArgumentException">There is no such feature.</exception>
    public NDArray this[string name] => Py.Call<NDArray>("tables.feature", this, Arguments.Required(name));

    /// <summary>Copies records. Each public property or field is a column of numbers, bools, strings, enums, dates or times, and null is a gap.</summary>
    /// <typeparam name="T">A class, a struct or an anonymous type.</typeparam>
    /// <param name="records">The rows, which are enumerated once.</param>
    /// <param name="label">The property to predict, or several that hold numbers.</param>
    /// <param name="ignore">Properties to leave out, which may be of any type.</param>
    /// <returns>A table with a row for each record.</returns>
    /// <exception cref="ArgumentException">A property is of another type or does not exist, a record or its label is null, or there are no records.</exception>
    /// <example><code>
    /// var trips = Enumerable.Range(0, 100).Select(i => new { Km = i % 20, City = i % 3 == 0 ? "Lyon" : "Cork", Fare = 3m + (i % 20) });
    /// using Table table = Table.From(trips, label: "Fare");
    /// var (inputs, features) = table.Encode();
    /// using var model = new Model(inputs, Layers.Dense(1).Apply(features));
    /// model.Compile("adam", "mse");
    /// model.Fit(table, epochs: 10);
    /// </code></example>
    public static Table From<T>(IEnumerable<T> records, Columns? label = null, Columns? ignore = null) => RecordReader.Read(Arguments.Required(records), label, ignore);

    /// <summary>Copies the rows that are left in a query's result. NULL is a gap.</summary>
    /// <param name="reader">The result, which stays open.</param>
    /// <param name="label">The column to predict, or several that hold numbers.</param>
    /// <param name="ignore">Columns to leave out, which may be of any type.</param>
    /// <returns>A table with those rows.</returns>
    /// <exception cref="ArgumentException">A column is of a type that a table cannot hold or does not exist, a label is NULL, or there are no rows.</exception>
    public static Table From(DbDataReader reader, Columns? label = null, Columns? ignore = null) => RecordReader.Read(Arguments.Required(reader), label, ignore);

    /// <summary>Reads a whole file. Its delimiter, decimal mark, title and header are found.</summary>
    /// <param name="path">The file.</param>
    /// <param name="label">The column to predict, or several that hold numbers.</param>
    /// <param name="options">Which columns to use, which are dates, what to do about missing values, and what cannot be told from the file.</param>
    /// <returns>A table whose numbers are float32.</returns>
    /// <exception cref="ArgumentException">Something is ambiguous or bad. The message has its line and column.</exception>
    /// <exception cref="IOException">The file cannot be opened.</exception>
    public static Table ReadCsv(string path, Columns? label = null, CsvOptions? options = null) =>
        Py.CallNamed<Table>("kc.data.read_csv", [Arguments.Required(path), label?.Send()], options?.Send() ?? []);

    /// <summary>Reads a whole Parquet file.</summary>
    /// <param name="path">The file.</param>
    /// <param name="label">The column to predict, or several that hold numbers.</param>
    /// <param name="ignore">Columns to leave unread, which may be of any type.</param>
    /// <returns>A table whose columns keep their types and gaps.</returns>
    /// <exception cref="ArgumentException">The file is damaged or not Parquet, a column is nested, binary or absent, or a label is missing.</exception>
    /// <exception cref="IOException">The file cannot be opened.</exception>
    public static Table ReadParquet(string path, Columns? label = null, Columns? ignore = null) =>
        Py.CallNamed<Table>("kc.data.read_parquet", [Arguments.Required(path), label?.Send()], [("ignore", ignore?.Send())]);

    /// <summary>
    /// Learns from these rows how to turn the features into one vector: scaled numbers, filled and flagged gaps, categories, and a date's
    /// trend and cycles. The layers become part of the model, so saving and exporting keep them. It warns of a column that looks like an id.
    /// </summary>
    /// <param name="overrides">How to treat any column, by its name: <c>new() { ["Zip"] = EncodeAs.Category }</c>.</param>
    /// <param name="verbose">Whether to write what was chosen to <see cref="KerasRuntime.Output"/>.</param>
    /// <returns>An input for each column, and the vector that is made of them.</returns>
    /// <exception cref="ArgumentException">An override names no feature or does not suit its values, or a number is infinite.</exception>
    public TableEncoding Encode(Dictionary<string, EncodeAs>? overrides = null, bool verbose = true) => TableEncoding.Of(this, overrides, verbose);

    /// <summary>Some features side by side.</summary>
    /// <param name="names">The features. With none, all those that hold numbers.</param>
    /// <returns>float32 of shape (rows, features).</returns>
    /// <exception cref="ArgumentException">A feature is text or a date, or does not exist.</exception>
    public NDArray Matrix(params IEnumerable<string> names) => Py.Call<NDArray>("runtime.host.call_method", [this, "matrix", .. names]);

    /// <summary>Divides the rows.</summary>
    /// <param name="share">The first one's share of the rows, such as 0.8.</param>
    /// <param name="seed">Chooses the rows, the same ones in each run.</param>
    /// <param name="shuffle">False gives the head and the tail.</param>
    /// <returns>Two tables with no row in common, and the same mix of classes.</returns>
    /// <exception cref="ArgumentException">A part would be empty.</exception>
    public (Table First, Table Second) Split(double share, int seed = 0, bool shuffle = true) =>
        Invoke<(Table, Table)>("split", ("share", share), ("seed", seed), ("shuffle", shuffle));
}
