namespace KerasCompat;

public sealed partial class Dataset
{
    /// <summary>The rows of these arrays, which are copied.</summary>
    /// <param name="x">The inputs.</param>
    /// <param name="y">The targets.</param>
    /// <param name="sampleWeight">A weight for each row.</param>
    /// <returns>A dataset of rows.</returns>
    /// <exception cref="ArgumentException">The arrays are empty, or differ in their number of rows.</exception>
    public static Dataset From(Data x, Data? y = null, Data? sampleWeight = null) =>
        Make("datasets.from_arrays", ["kc.data.from_arrays", Lend(Arguments.Required(x)), Lend(y), Lend(sampleWeight)]);

    /// <summary>The rows of sets of <c>.npy</c> files, which are memory-mapped and joined in the order of their names.</summary>
    /// <param name="x">The inputs: a file, a folder, or a pattern such as <c>"train.*.npy"</c>.</param>
    /// <param name="y">The targets, likewise.</param>
    /// <returns>A dataset of rows.</returns>
    /// <exception cref="FileNotFoundException">No file is there.</exception>
    /// <exception cref="ArgumentException">A file is damaged, or unlike the others.</exception>
    public static Dataset FromNpy(string x, string? y = null) => Make("datasets.from_npy", [Arguments.Required(x), y]);

    /// <summary>The rows that <see cref="Table.ReadCsv"/> gives, read from the file each epoch. The whole file is checked now.</summary>
    /// <param name="path">The file.</param>
    /// <param name="label">The column to predict, or several that hold numbers.</param>
    /// <param name="options">Which columns to use, what to do about missing values, and what cannot be told from the file.</param>
    /// <param name="byName">Whether the features are inputs by name, which may be text, in place of one vector.</param>
    /// <returns>A dataset of rows.</returns>
    /// <exception cref="FileNotFoundException">No file is there.</exception>
    /// <exception cref="ArgumentException">A cell is bad or the file is ambiguous. The message gives the line and the option that settles it.</exception>
    public static Dataset FromCsv(string path, Columns? label = null, CsvOptions? options = null, bool byName = false) =>
        Read("stream_csv", [Arguments.Required(path), label?.Send()], [("by_name", byName), .. options?.Send() ?? []]);

    /// <summary>Images, float32 from 0 to 255, and the numbers of their classes, from a subfolder for each class.</summary>
    /// <param name="folder">The folder that holds the subfolders.</param>
    /// <param name="imageSize">The (height, width) to resize to. Left out, it is (256, 256).</param>
    /// <param name="colorMode">"rgb", which is the default, "rgba" or "grayscale".</param>
    /// <param name="classNames">The subfolders to use, in the order of their labels. Left out, all of them by name.</param>
    /// <returns>A dataset of (image, class) rows.</returns>
    /// <exception cref="FileNotFoundException">The folder, or a class's, is not there.</exception>
    /// <exception cref="ArgumentException">A class has no images.</exception>
    public static Dataset FromImageFolder(string folder, Ints? imageSize = null, string? colorMode = null, IEnumerable<string>? classNames = null) =>
        Read("image_folder", [Arguments.Required(folder)], ("image_size", imageSize), ("color_mode", colorMode), ("class_names", classNames?.ToArray()));

    /// <summary>Each file's text and the number of its class, from a subfolder for each class.</summary>
    /// <param name="folder">The folder that holds the subfolders.</param>
    /// <param name="classNames">The subfolders to use, in the order of their labels. Left out, all of them by name.</param>
    /// <param name="encoding">For files that are not UTF-8 and have no byte-order mark, such as "cp1252".</param>
    /// <returns>A dataset of (text, class) rows.</returns>
    /// <exception cref="FileNotFoundException">The folder, or a class's, is not there.</exception>
    public static Dataset FromTextFolder(string folder, IEnumerable<string>? classNames = null, string? encoding = null) =>
        Read("text_folder", [Arguments.Required(folder)], ("class_names", classNames?.ToArray()), ("encoding", encoding));

    /// <summary>The text of each file that matches a pattern, in the order of their names.</summary>
    /// <param name="pattern">A file, a folder, or a pattern such as <c>"notes/*.txt"</c>.</param>
    /// <param name="encoding">For files that are not UTF-8 and have no byte-order mark, such as "cp1252".</param>
    /// <returns>A dataset with a string for each file.</returns>
    /// <exception cref="FileNotFoundException">No file is there.</exception>
    public static Dataset FromTextFiles(string pattern, string? encoding = null) => Read("text_files", [Arguments.Required(pattern)], ("encoding", encoding));

    /// <summary>Each line that is not blank, streamed from a file or from those that match a pattern.</summary>
    /// <param name="pattern">A file, a folder, or a pattern such as <c>"notes/*.txt"</c>.</param>
    /// <param name="encoding">For files that are not UTF-8 and have no byte-order mark, such as "cp1252".</param>
    /// <returns>A dataset with a string for each line.</returns>
    /// <exception cref="FileNotFoundException">No file is there.</exception>
    /// <exception cref="ArgumentException">The files hold no text, or are in another encoding.</exception>
    public static Dataset FromTextLines(string pattern, string? encoding = null) => Read("text_lines", [Arguments.Required(pattern)], ("encoding", encoding));

    /// <summary>A row for each <c>tf.train.Example</c> in TFRecord files, which may be compressed. They are checked now, and read again each epoch.</summary>
    /// <param name="pattern">A file, a folder, or a pattern such as <c>"train-*.tfrecord"</c>.</param>
    /// <param name="label">The feature to predict.</param>
    /// <param name="features">The inputs, which are by name unless there is only one. Left out, all but the label.</param>
    /// <param name="image">A feature that holds an image file's bytes, to decode as <see cref="FromImageFolder"/> does.</param>
    /// <param name="imageSize">The (height, width) to resize it to. Left out, it is (256, 256).</param>
    /// <returns>A dataset of rows. With no label or features named, what <see cref="SaveTFRecords"/> wrote comes back as it was.</returns>
    /// <exception cref="FileNotFoundException">No file is there.</exception>
    /// <exception cref="ArgumentException">A file is damaged or holds other records, or a feature is not there.</exception>
    public static Dataset FromTFRecords(string pattern, string? label = null, IEnumerable<string>? features = null, string? image = null, Ints? imageSize = null) =>
        Read("read_tfrecords", [Arguments.Required(pattern), label], ("features", features?.ToArray()), ("image", image), ("image_size", imageSize));

    /// <summary>Windows of shape (length, features) over a time series, each with the steps that follow it as its target.</summary>
    /// <param name="series">A row, or one number, for each time step.</param>
    /// <param name="length">The steps in a window.</param>
    /// <param name="horizon">The steps to predict. A target is (horizon, features), less an axis if its length is 1. With 0 there are none.</param>
    /// <param name="targets">What to predict, with a row for each step of the series. Left out, it is the series.</param>
    /// <param name="stride">The steps from one window's start to the next one's.</param>
    /// <returns>A dataset of windows.</returns>
    /// <exception cref="ArgumentException">The series is too short, or a size is out of range.</exception>
    public static Dataset FromWindows(NDArray series, int length, int horizon = 1, NDArray? targets = null, int stride = 1) =>
        Make(
            "datasets.from_arrays",
            ["kc.data.windows", new Borrowed(Arguments.Required(series)), length],
            ("horizon", horizon),
            ("targets", targets is null ? null : new Borrowed(targets)),
            ("stride", stride));

    /// <summary>Batches that are pulled on demand, from a new enumerator each epoch, on a thread of its own.</summary>
    /// <param name="batches">Each is copied before the next is asked for, and is like the first but for its number of rows.</param>
    /// <param name="varyingAxes">Other axes whose length differs between batches, such as 1 for time steps.</param>
    /// <returns>A dataset of batches.</returns>
    public static Dataset FromBatches(IEnumerable<DatasetItem> batches, Ints? varyingAxes = null) => Pull(Pump.Over(batches, static item => item), varyingAxes);

    /// <inheritdoc cref="FromBatches(IEnumerable{DatasetItem}, Ints?)"/>
    public static Dataset FromBatches(IEnumerable<(NDArray X, NDArray Y)> batches, Ints? varyingAxes = null) => Pull(Pump.Over(batches, Pair), varyingAxes);

    /// <inheritdoc cref="FromBatches(IEnumerable{DatasetItem}, Ints?)"/>
    public static Dataset FromBatches(IEnumerable<NDArray> batches, Ints? varyingAxes = null) => Pull(Pump.Over(batches, static x => new(x)), varyingAxes);

    /// <inheritdoc cref="FromBatches(IEnumerable{DatasetItem}, Ints?)"/>
    public static Dataset FromBatches(IAsyncEnumerable<DatasetItem> batches, Ints? varyingAxes = null) => Pull(Pump.Over(batches, static item => item), varyingAxes);

    /// <inheritdoc cref="FromBatches(IEnumerable{DatasetItem}, Ints?)"/>
    public static Dataset FromBatches(IAsyncEnumerable<(NDArray X, NDArray Y)> batches, Ints? varyingAxes = null) => Pull(Pump.Over(batches, Pair), varyingAxes);

    /// <inheritdoc cref="FromBatches(IEnumerable{DatasetItem}, Ints?)"/>
    public static Dataset FromBatches(IAsyncEnumerable<NDArray> batches, Ints? varyingAxes = null) => Pull(Pump.Over(batches, static x => new(x)), varyingAxes);

    private static DatasetItem Pair((NDArray X, NDArray Y) batch) => new(batch.X, batch.Y);

    private static object? Lend(Data? data) => data?.Value is IArgument refused ? refused.Value : data?.Send(copy: false);

    private static Dataset Pull(Delegate open, Ints? varyingAxes) => Make("datasets.from_enumerable", [open, varyingAxes?.ToArray() ?? []]);

    private static Dataset Read(string reader, object?[] arguments, params (string, object?)[] named) => Make("datasets.read", [$"kc.data.{reader}", .. arguments], named);
}
