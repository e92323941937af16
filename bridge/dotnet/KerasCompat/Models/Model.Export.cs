namespace KerasCompat;

public partial class Model
{
    /// <inheritdoc cref="Export(string, string?, string?, Data?, double?, IReadOnlyList{string}?)" path="/summary|/exception"/>
    public void Export(string path) => Export(path, format: null);

    /// <inheritdoc cref="Export(string, string?, string?, Data?, double?, IReadOnlyList{string}?)" path="/summary|/exception"/>
    public void Export(string path, string? format = null) => Export(path, format, quantize: null);

    /// <summary>
    /// Writes the model for serving: one ONNX file if the path ends in <c>.onnx</c>, or else a SavedModel folder.
    /// An ONNX file is first checked against the model. If the export fails, what was there stays as it was.
    /// </summary>
    /// <param name="path">The file or folder.</param>
    /// <param name="format"><c>"onnx"</c> or <c>"tf_saved_model"</c>, in place of the one that the path suggests.</param>
    /// <param name="quantize"><c>"int8"</c> stores an ONNX file's weights in a byte each. It needs a <paramref name="sample"/>.</param>
    /// <param name="sample">Real inputs, on which an ONNX file is checked in place of made-up ones.</param>
    /// <param name="tolerance">How far <paramref name="quantize"/> may move the answers, as a share of their size.</param>
    /// <param name="classNames">The name of each class. By default, those that the model has.</param>
    /// <returns>How far <paramref name="quantize"/> moved the answers on the sample. Without it, 0.</returns>
    /// <exception cref="ArgumentException">A layer does not convert, the file gives other answers, or they moved past the tolerance.</exception>
    /// <example><code>
    /// using var model = new Sequential(Layers.Input(3), Layers.Dense(2));
    /// model.Export("model.onnx");
    /// using Predictor served = Predictor.Load("model.onnx");
    /// Console.WriteLine(served.Predict(NDArray.Zeros((1, 3))));
    /// </code></example>
    public double Export(
        string path, string? format = null, string? quantize = null, Data? sample = null, double? tolerance = null, IReadOnlyList<string>? classNames = null) =>
        Exclusively<double?>(
            "export",
            ("filepath", Arguments.Required(path)),
            ("format", format),
            ("quantize", quantize),
            ("sample", sample?.Send(copy: false)),
            ("tolerance", tolerance),
            ("class_names", classNames)) ?? 0;
}
