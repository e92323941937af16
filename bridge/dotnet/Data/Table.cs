namespace KerasCompat;

/// <summary>The named features and the labels of a CSV file. Each array that it gives is a new copy.</summary>
public sealed class Table : Handle
{
    private Table()
    {
    }

    /// <summary>The number of rows.</summary>
    public int Length => Invoke<int>("__len__");

    /// <summary>The names of the features, in the order of the columns of <see cref="X"/>.</summary>
    public IReadOnlyList<string> FeatureNames => Get<string[]>("feature_names");

    /// <summary>The name of each class, in the order of the labels. Empty unless the label is text.</summary>
    public IReadOnlyList<string> ClassNames => Py.Call<string[]>("data.table_class_names", this);

    /// <summary>All the features, as float32 of shape (rows, features). It throws if one is text.</summary>
    public NDArray X => Get<NDArray>("x");

    /// <summary>The labels: float32, or for text int32 positions in <see cref="ClassNames"/>. Several labels are its columns.</summary>
    public NDArray Y => Get<NDArray>("y");

    /// <summary>Each feature by name, as float32 or strings of shape (rows, 1).</summary>
    public NamedArrays Features => new(Get<Dictionary<string, NDArray>>("features"));

    /// <summary>One feature, of shape (rows, 1). Letter case does not matter.</summary>
    public NDArray this[string name] => Py.Call<NDArray>("data.feature", this, Arguments.Required(name));

    /// <summary>Reads a whole file. Its delimiter, decimal mark, title and header are found, and what is ambiguous or bad throws with its line and column.</summary>
    /// <param name="path">The file.</param>
    /// <param name="label">The column to predict, or several that hold numbers.</param>
    /// <param name="options">Which columns to use, what to do about missing values, and what cannot be told from the file.</param>
    public static Table ReadCsv(string path, Columns? label = null, CsvOptions? options = null) =>
        Py.CallNamed<Table>("kc.data.read_csv", [Arguments.Required(path), label?.Send()], options?.Send() ?? []);

    /// <summary>These features side by side, as float32. With no names, all those that hold numbers.</summary>
    public NDArray Matrix(params IEnumerable<string> names) => Py.Call<NDArray>("host.call_method", [this, "matrix", .. names]);

    /// <summary>Two tables with no row in common, and the same mix of classes.</summary>
    /// <param name="share">The first one's share of the rows, such as 0.8.</param>
    /// <param name="seed">Chooses the rows, the same ones in each run.</param>
    /// <param name="shuffle">False gives the head and the tail.</param>
    public (Table First, Table Second) Split(double share, int seed = 0, bool shuffle = true) =>
        Invoke<(Table, Table)>("split", ("share", share), ("seed", seed), ("shuffle", shuffle));
}
