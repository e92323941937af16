using static Written;

internal static class SnapshotCases
{
    [Case]
    public static void KeepsTheWeightsThatTheModelHad()
    {
        Sequential model = new(Layers.Input(4), Layers.Dense(8), Layers.Dropout(0.5), Layers.LayerNormalization(), Layers.Dense(2));
        NDArray x = Noise(3, 4), before = model.Predict(x);
        using Predictor predictor = model.ToPredictor();
        model.SetWeights([.. model.GetWeights().Select(weight => NDArray.Full(weight.Shape, 0f))]);
        Equal(model.Predict(x), NDArray.Zeros((3, 2)));
        model.Dispose();
        Agree([predictor.Predict(x)], [before]);
    }

    [Case]
    public static void EitherEngineGivesTheSameNamesAnswersAndErrors()
    {
        Tensor ids = Layers.Input([null], dtype: "int32", name: "word-ids"), row = Layers.Input([2], name: "row");
        Tensor memory = Layers.GRU(2, name: "memory").Apply(Layers.Embedding(5, 3).Apply(ids));
        using Model model = new([ids, row], [Layers.Add(name: "sum").Apply([memory, row]), memory]);
        using Predictor onnx = model.ToPredictor(), tensorFlow = model.ToPredictor(new() { Engine = "tensorflow" });
        Equal((onnx.Engine, tensorFlow.Engine), ("onnxruntime", "tensorflow"));
        Same(onnx.Inputs, tensorFlow.Inputs);
        Same(onnx.Outputs, tensorFlow.Outputs);
        foreach (Predictor predictor in new[] { onnx, tensorFlow })
        {
            Agree(predictor.PredictAll(Inputs(0, 4, -1)), model.PredictAll(Inputs(0, 4, -1))); // Keras counts -1 from the end
            Throws<ArgumentException>(() => predictor.PredictAll(Inputs(0, 5)), "\"word_ids\"");
            Throws<ArgumentException>(() => predictor.PredictAll(Inputs(-6)), "\"word_ids\"");
            Throws<ArgumentException>(() => predictor.PredictAll([NDArray.From([1], 1, 1), Noise(3, 2)]), "3 rows");
        }

        static Dictionary<string, NDArray> Inputs(params int[] words) => new() { ["word-ids"] = NDArray.From(words, 1, -1), ["row"] = Noise(1, 2) };
    }

    [Case]
    public static void WhatDoesNotConvertFallsBackUnlessTheCallerInsists()
    {
        using Sequential model = new(Layers.Input([2, 3], batchSize: 1), Layers.LSTM(2, stateful: true));
        using Predictor predictor = model.ToPredictor();
        Equal(predictor.Engine, "tensorflow");
        That(predictor.Predict(Noise(1, 2, 3)) != predictor.Predict(Noise(1, 2, 3)));
        Throws<ArgumentException>(() => model.ToPredictor(new() { Engine = "onnxruntime" }), "SavedModel");
    }

    [Case]
    public static void ServesAnLstmOfAnyLength()
    {
        using Sequential model = new(Layers.Input([null, 4]), Layers.LSTM(3), Layers.LayerNormalization());
        using Predictor predictor = model.ToPredictor();
        foreach (NDArray x in new[] { Noise(1, 5, 4), Noise(300, 20, 4) })
        {
            Close(predictor.Predict(x), model.Predict(x, batchSize: 300), 1e-4);
        }

        float[] steps = Noise(2, 5, 4).ToArray<float>(), output = new float[6];
        Equal(predictor.Predict<float, float>(steps, output, [2, 5, 4]), 6);
        Equal(NDArray.From(output, 2, 3), predictor.Predict(Noise(2, 5, 4)));
        Throws<ArgumentException>(() => predictor.Predict<float, float>(steps, output), "pass its shape");
        Throws<ArgumentException>(() => predictor.Predict<float, float>(steps, output, [2, 6, 4]), "40 elements");
    }

    [Case]
    public static void ServesLayersAndModelsWrittenInCSharp()
    {
        using Sequential stack = new(Layers.Input(4), new Scale());
        using Predictor fromStack = stack.ToPredictor();
        Equal(fromStack.Predict(Vector(1, 2, 3, 4).Reshape(1, 4)), Vector(3, 6, 9, 12).Reshape(1, 4));

        using Residual model = new();
        Throws<ArgumentException>(() => model.ToPredictor(), "not built");
        model.Predict(Noise(2, 4));
        using Predictor fromModel = model.ToPredictor();
        Agree([fromModel.Predict(Noise(5, 4))], [model.Predict(Noise(5, 4))]);
    }

    [Case]
    public static void AStackBuiltByItsFirstCallTakesAnyBatchSize()
    {
        using Sequential model = new(Layers.Dense(2));
        model.Apply(Noise(3, 4));
        using Predictor predictor = model.ToPredictor();
        Agree([predictor.Predict(Noise(5, 4))], [model.Predict(Noise(5, 4))]);
    }

    [Case]
    public static void ServesALookupThatWasAdapted()
    {
        var vectorize = Layers.TextVectorization(outputSequenceLength: 4);
        vectorize.Adapt(NDArray.From(["red red fish"]));
        using Sequential model = new(Layers.Input([1], dtype: "string"), vectorize);
        using Predictor predictor = model.ToPredictor();
        That(predictor.Predict(NDArray.From(["Red cat fish"], 1, 1)).Equals(new long[] { 2, 1, 3, 0 }));
    }

    [Case]
    public static void ServesAModelThatWasLoadedFromAFolder()
    {
        using Model model = Model.Load(File("dense"));
        using Predictor predictor = model.ToPredictor();
        (NDArray[] x, NDArray[] y) = Recorded(File("dense"));
        Agree(predictor.PredictAll(x), y);
    }

    private sealed class Scale : Layer
    {
        private Variable? factor;

        protected override void Build(Shape inputShape) => factor = AddWeight(inputShape[^1], Initializers.Constant(3));

        protected override Tensor Call(Tensor input, bool training) => input * factor!;
    }

    private sealed class Residual : Model
    {
        private readonly Layer dense = Layers.Dense(4);

        protected override Tensor Call(Tensor input, bool training) => dense.Apply(dense.Apply(input)) + input;
    }
}
