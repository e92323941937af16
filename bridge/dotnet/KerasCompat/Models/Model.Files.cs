using System.Runtime.CompilerServices;

namespace KerasCompat;

// The overloads for streams yield to those for paths, so that a null literal is not ambiguous.
public partial class Model
{
    /// <summary>Opens a <c>.keras</c> or <c>.h5</c> file, a JSON architecture, a SavedModel folder or a frozen graph, told apart by content.</summary>
    /// <param name="path">The file or folder.</param>
    /// <param name="customObjects">The parts of the model that are written in C#.</param>
    /// <param name="compile">Whether to restore the optimizer, loss and metrics, so that training can go on.</param>
    /// <param name="safeMode">False lets the file run code of its own, such as a Python Lambda's.</param>
    /// <param name="weights">The weights file that goes with a JSON architecture.</param>
    /// <param name="maxBytes">The most that an archive may unpack to.</param>
    /// <param name="inputs">The nodes or tensors that a frozen graph takes, such as <c>"x"</c> or <c>"x:0"</c>, where that is ambiguous.</param>
    /// <param name="outputs">Those that it gives, likewise.</param>
    /// <returns>The model, with its weights.</returns>
    /// <exception cref="ArgumentException">The file is damaged, unsafe or too large, or it needs a part that is not among the custom objects.</exception>
    /// <exception cref="FileNotFoundException">Nothing is at the path.</exception>
    public static Model Load(
        string path, CustomObjects? customObjects = null, bool? compile = null, bool? safeMode = null, string? weights = null, long? maxBytes = null,
        IEnumerable<string>? inputs = null, IEnumerable<string>? outputs = null) =>
        Open(Arguments.Required(path), customObjects, compile, safeMode, weights, maxBytes, inputs, outputs);

    /// <summary>Opens a model file from the stream's position to its end, with the arguments that a path takes. The stream need not seek, and stays open.</summary>
    /// <param name="stream">The stream, which is used from its position.</param>
    /// <param name="customObjects">The parts of the model that are written in C#.</param>
    /// <param name="compile">Whether to restore the optimizer, loss and metrics.</param>
    /// <param name="safeMode">False lets the file run code of its own.</param>
    /// <param name="weights">The weights file that goes with a JSON architecture.</param>
    /// <param name="maxBytes">The most that an archive may unpack to.</param>
    /// <param name="inputs">The nodes or tensors that a frozen graph takes.</param>
    /// <param name="outputs">Those that it gives.</param>
    /// <returns>The model, with its weights.</returns>
    /// <exception cref="ArgumentException">The file is damaged, unsafe or too large, or it needs a part that is not among the custom objects.</exception>
    [OverloadResolutionPriority(-1)]
    public static Model Load(
        Stream stream, CustomObjects? customObjects = null, bool? compile = null, bool? safeMode = null, string? weights = null, long? maxBytes = null,
        IEnumerable<string>? inputs = null, IEnumerable<string>? outputs = null) =>
        Open(Source(stream), customObjects, compile, safeMode, weights, maxBytes, inputs, outputs);

    /// <summary>Writes the architecture, weights and optimizer state to a <c>.keras</c> file. If it fails, an earlier file stays as it was.</summary>
    /// <param name="path">The file.</param>
    /// <exception cref="IOException">The file cannot be written whole.</exception>
    /// <exception cref="UnauthorizedAccessException">The file or its folder is read-only.</exception>
    /// <example><code>
    /// using var model = new Sequential(Layers.Input(3), Layers.Dense(2));
    /// model.Save("model.keras");
    /// using Model again = Model.Load("model.keras");
    /// Console.WriteLine(again.GetLayers().OfType&lt;Dense>().Single().Kernel.Shape);
    /// </code></example>
    public void Save(string path) => Write("files.save", Arguments.Required(path));

    /// <summary>Writes what a <c>.keras</c> file holds. The stream need not seek, and stays open. If the model cannot be saved, it receives nothing.</summary>
    /// <param name="stream">The stream, which is used from its position.</param>
    /// <exception cref="IOException">The file cannot be written whole.</exception>
    [OverloadResolutionPriority(-1)]
    public void Save(Stream stream) => Write("files.save", stream);

    /// <summary>Writes the weights to a <c>.weights.h5</c> file.</summary>
    /// <param name="path">The file.</param>
    /// <exception cref="IOException">The file cannot be written whole.</exception>
    /// <exception cref="UnauthorizedAccessException">The file or its folder is read-only.</exception>
    public void SaveWeights(string path) => Write("files.save_weights", Arguments.Required(path));

    /// <summary>Writes what a <c>.weights.h5</c> file holds. The stream need not seek, and stays open.</summary>
    /// <param name="stream">The stream, which is used from its position.</param>
    /// <exception cref="IOException">The file cannot be written whole.</exception>
    [OverloadResolutionPriority(-1)]
    public void SaveWeights(Stream stream) => Write("files.save_weights", stream);

    /// <summary>Reads weights that were saved from a model of the same architecture.</summary>
    /// <param name="path">A weights file or a model file.</param>
    /// <param name="skipMismatch">Whether a layer whose saved weights do not fit keeps its own, with a warning.</param>
    /// <param name="byName">Whether each layer takes the weights saved under its name, if there are any. The architectures may then differ.</param>
    /// <exception cref="ArgumentException">The file is damaged, or its weights do not fit the model.</exception>
    /// <exception cref="FileNotFoundException">Nothing is at the path.</exception>
    public void LoadWeights(string path, bool? skipMismatch = null, bool? byName = null) => ReadWeights(Arguments.Required(path), skipMismatch, byName);

    /// <summary>Reads weights from the stream's position to its end, with the arguments that a path takes. The stream need not seek, and stays open.</summary>
    /// <param name="stream">The stream, which is used from its position.</param>
    /// <param name="skipMismatch">Whether a layer whose saved weights do not fit keeps its own, with a warning.</param>
    /// <param name="byName">Whether each layer takes the weights saved under its name.</param>
    /// <exception cref="ArgumentException">The file is damaged, or its weights do not fit the model.</exception>
    [OverloadResolutionPriority(-1)]
    public void LoadWeights(Stream stream, bool? skipMismatch = null, bool? byName = null) => ReadWeights(Source(stream), skipMismatch, byName);

    private static Model Open(
        object source, CustomObjects? customObjects, bool? compile, bool? safeMode, string? weights, long? maxBytes,
        IEnumerable<string>? inputs, IEnumerable<string>? outputs) =>
        Py.CallUnrecorded<Model>(
            "kc.load_model",
            [source],
            ("custom_objects", customObjects),
            ("compile", compile),
            ("safe_mode", safeMode),
            ("weights", weights),
            ("max_bytes", maxBytes),
            ("inputs", inputs?.ToArray()),
            ("outputs", outputs?.ToArray()));

    private static unsafe Made Source(Stream stream) =>
        Arguments.Required(stream).CanRead
            ? new("files.Source", (long address, int count) => stream.Read(new((void*)address, count)))
            : throw new ArgumentException("The stream is closed, or cannot be read.", nameof(stream));

    private static unsafe Made Sink(Stream stream) =>
        Arguments.Required(stream).CanWrite
            ? new("files.Sink", (long address, int count) => stream.Write(new((void*)address, count)))
            : throw new ArgumentException("The stream is closed, or cannot be written to.", nameof(stream));

    private void Write(string function, Stream stream)
    {
        Write(function, Sink(stream));
        stream.Flush();
    }

    private void Write(string function, object target) => Py.CallUnrecorded<Nothing>(function, [this, target]);

    private void ReadWeights(object source, bool? skipMismatch, bool? byName) =>
        Py.CallUnrecorded<Nothing>("files.load_weights", [this, source], ("skip_mismatch", skipMismatch), ("by_name", byName));
}
