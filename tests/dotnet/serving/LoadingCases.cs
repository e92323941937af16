using static Written;

internal static class LoadingCases
{
    [Case]
    public static void LoadsTheFilesOfKeras3()
    {
        foreach (string name in new[] { "dense.keras", "dense.h5", "dense", "stock" })
        {
            Predicts(Model.Load(File(name)), File("dense"));
        }

        Predicts(Model.Load(File("dense.json"), weights: File("dense.weights.h5")), File("dense"));
    }

    [Case]
    public static void LoadsTheFilesOfKeras2()
    {
        foreach (string name in new[] { "dense.keras", "lstm.h5", "multi_input.keras", "multi_output.h5" })
        {
            Predicts(Model.Load(Keras2File(name)), Keras2File(name.Split('.')[0]));
        }

        Predicts(Model.Load(Keras2File("dense.json"), weights: Keras2File("dense_weights.h5")), Keras2File("dense"));
        Predicts(Model.Load(Keras2File("dense_savedmodel")), Keras2File("dense"));
    }

    [Case]
    public static void ListsAndCallsSignatures()
    {
        using Model model = Model.Load(File("signatures"));
        IReadOnlyDictionary<string, Signature> signatures = model.GetSignatures();
        Same(signatures.Keys.Order(), ["compiled", "narrow", "scale", "shout", "subtract"]);
        Equal(signatures["subtract"].ToString(), "[a: float32 (None,), b: float32 (None,)] -> [difference: float32 (None,)]");
        Equal(signatures["scale"].Inputs[0], new TensorSpec("x", DType.Float32, null));

        Dictionary<string, NDArray> inputs = new() { ["b"] = Vector(1, 2), ["a"] = Vector(10, 20) };
        Equal(model.CallSignature("subtract", inputs)["difference"], Vector(9, 18));
        Throws<ArgumentException>(() => model.CallSignature("add", inputs), "add", "subtract");
        Throws<ArgumentException>(() => model.CallSignature("scale", inputs), "'x' is missing");
    }

    [Case]
    public static void ASignatureOfKeras2GivesOutputsByName()
    {
        (NDArray[] x, NDArray[] y) = Recorded(Keras2File("multi_output"));
        using Model model = Model.Load(Keras2File("multi_output_savedmodel"));
        using Predictor predictor = Predictor.Load(Keras2File("multi_output_savedmodel"));
        Dictionary<string, NDArray> inputs = new() { [model.GetSignatures()["serving_default"].Inputs[0].Name] = x[0] };
        foreach (Predictions outputs in new[] { model.CallSignature("serving_default", inputs), predictor.PredictAll(inputs) })
        {
            Agree([outputs["price"], outputs["kind"]], y);
        }
    }

    [Case]
    public static void AnyOtherModelHasNoSignatures()
    {
        using Model model = Model.Load(File("dense.keras"));
        Equal(model.GetSignatures().Count, 0);
        Throws<InvalidOperationException>(() => model.CallSignature("serve", new Dictionary<string, NDArray>()), "Predict");
    }

    /// <summary>test_serving.py scores the file with ONNX Runtime.</summary>
    public static void WriteOnnx()
    {
        using Sequential model = new(
            Layers.Input([4], name: "row"), Layers.Dense(8, activation: "relu"), Layers.LayerNormalization(), Layers.Dense(3, name: "score"));
        model.Export("model.onnx", format: "onnx");
        NDArray x = Noise(64, 4);
        NDArray.SaveArchive("model.npz", new Dictionary<string, NDArray> { ["x"] = x, ["y"] = model.Predict(x) });
    }

    private static void Predicts(Model model, string stem)
    {
        using (model)
        {
            (NDArray[] x, NDArray[] y) = Recorded(stem);
            Agree(model.PredictAll(x), y);
        }
    }
}
