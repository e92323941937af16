using System.Text;

internal static class ExportCases
{
    [Case]
    public static void AModelWrittenInCSharpGetsItsNodesAndClassNames()
    {
        using Reader model = new();
        model.Predict(Noise(2, 3, 4));
        string path = Scratch("reader.ONNX");
        Equal(model.Export(path, classNames: ["no", "yes"]), 0);
        string content = File.ReadAllText(path, Encoding.Latin1);
        That(content.Contains("\"\u0012LayerNormalization") && content.Contains("\"\u0003GRU") && content.Contains("[\"no\", \"yes\"]"));
    }

    [Case]
    public static void Int8ReportsHowFarTheAnswersMovedAndRefusesPastTheTolerance()
    {
        Tensor words = Layers.Input(1, dtype: DType.String, name: "word"), numbers = Layers.Input(64, name: "numbers");
        Tensor known = Layers.Flatten().Apply(Layers.Embedding(3, 4).Apply(Layers.StringLookup(vocabulary: ["a", "é"]).Apply(words)));
        using Model model = new([words, numbers], Layers.Dense(64).Apply(Layers.Concatenate().Apply([known, numbers])));
        NDArray texts = NDArray.From(["é", "b"], 2, 1);
        string path = Scratch("small.onnx");
        double moved = model.Export(path, quantize: "int8", sample: [texts, Noise(2, 64)]);
        That(moved is > 0 and < 0.05 && new FileInfo(path).Length < 2 * 68 * 64);

        byte[] before = File.ReadAllBytes(path);
        Dictionary<string, NDArray> byName = new() { ["numbers"] = Noise(2, 64), ["word"] = texts };
        Throws<ArgumentException>(() => model.Export(path, quantize: "int8", sample: byName, tolerance: moved / 2), "moved by");
        Same(File.ReadAllBytes(path), before);
    }

    private sealed class Reader : Model
    {
        private readonly Layer normalization = Layers.LayerNormalization(), gru = Layers.GRU(2);

        protected override Tensor Call(Tensor input, bool training) => gru.Apply(normalization.Apply(2 * input));
    }
}
