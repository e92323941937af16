using System.Numerics;
using System.Reflection;
using static Written;

internal static class PredictorCases
{
    [Case]
    public static void GivesPythonsPredictionsAtAnyBatchSize()
    {
        foreach (string name in new[] { "dense", "pair", "convolutional" })
        {
            OnEachEngine(name, predictor => AgreesWithPython(predictor, name));
        }

        using Predictor stock = Predictor.Load(File("stock")), text = Predictor.Load(File("text"));
        AgreesWithPython(stock, "dense");
        AgreesWithPython(text, "text");
    }

    [Case]
    public static void AnyNumberOfThreadsGivesTheSameAnswers()
    {
        foreach (int threads in new[] { 1, 2, int.MaxValue })
        {
            OnEachEngine("convolutional", predictor => AgreesWithPython(predictor, "convolutional"), new() { Threads = threads });
        }

        Throws<ArgumentOutOfRangeException>(() => _ = new PredictorOptions { Threads = 0 }, "Threads");
        Throws<ArgumentException>(() => _ = new PredictorOptions { Engine = "onnx" }, "\"onnxruntime\"");
    }

    [Case]
    public static void KnowsTheClassNamesOfAnExport()
    {
        OnEachEngine("dense", predictor => Same(predictor.ClassNames!, ["cat", "é", "\""]));
        OnEachEngine("pair", predictor => Equal(predictor.ClassNames, null));
    }

    [Case]
    public static void PredictsAsynchronously() => OnEachEngine("dense", predictor =>
    {
        Equal(predictor.PredictAsync(Noise(2, 4)).Result, predictor.Predict(Noise(2, 4)));
        Same(predictor.PredictAllAsync(Noise(2, 4)).Result.Names, ["score"]);
        That(predictor.PredictAsync(Noise(2, 5)).Exception?.InnerException is ArgumentException);
        That(predictor.PredictAsync(Noise(2, 4), new(canceled: true)).IsCanceled);
    });

    [Case]
    public static void TakesAndGivesByPositionOrName() => OnEachEngine("pair", predictor =>
    {
        string first = predictor.Engine == "tensorflow" ? "right_1" : "right-1";
        (NDArray[] x, NDArray[] y) = Recorded(File("pair"));
        Same(predictor.Inputs, [new(first, DType.Float32, [null, 2]), new("left", DType.Float32, [null, 2])]);
        Same(predictor.Outputs.Select(output => output.ToString()), ["price: float32 (None, 1)", "kind: float32 (None, 3)"]);
        foreach (string right in new[] { "right-1", first })
        {
            Predictions outputs = predictor.PredictAll(new Dictionary<string, NDArray> { ["left"] = x[1], [right] = x[0] });
            Agree([outputs["price"], outputs["kind"]], y);
        }

        Throws<ArgumentException>(() => predictor.PredictAll(new Dictionary<string, NDArray> { ["left"] = x[1], ["up"] = x[0] }), $"\"{first}\" is missing", "\"up\"");
        Throws<ArgumentException>(() => predictor.PredictAll(x[0]), "left", "received 1");
        Throws<ArgumentException>(() => predictor.PredictAll([x[0], x[1][..1]]), "\"left\" has 1 rows");
        Throws<ArgumentException>(() => predictor.PredictAll([x[0], null!]), "\"left\" is null");
        Throws<InvalidOperationException>(() => predictor.Predict(x), "PredictAll");
        Throws<InvalidOperationException>(() => predictor.Predict<float, float>(new float[2], new float[4]), "PredictAll");
    });

    [Case]
    public static void RefusesAWrongShapeOrType() => OnEachEngine("dense", predictor =>
    {
        Throws<ArgumentException>(() => predictor.Predict(Noise(2, 5)), "\"row\"", "(None, 4)", "(2, 5)");
        Throws<ArgumentException>(() => predictor.Predict(Noise(4)), "\"row\"", "(4,)");
        Throws<ArgumentException>(() => predictor.Predict(Noise(2, 4).Cast("float64")), "\"row\"", "float32", "float64");
        Throws<ArgumentException>(() => predictor.Predict(NDArray.Zeros((2, 4), "string")), "\"row\"", "string");
        Throws<ArgumentException>(() => predictor.Predict<float, float>(new float[6], new float[9]), "\"row\"", "6 elements");
        Throws<ArgumentException>(() => predictor.Predict<double, float>(new double[4], new float[3]), "\"row\"", "float64");
        Throws<ArgumentException>(() => predictor.Predict<float, float>(new float[4], new float[2]), "\"score\"", "room for 2");
        Throws<ArgumentException>(() => predictor.Predict<float, int>(new float[4], new int[3]), "\"score\"", "int32");
    });

    [Case]
    public static void RefusesAShapeThatWouldAbortTensorFlow()
    {
        using Predictor anyShape = Predictor.Load(File("signatures"), "scale");
        Throws<ArgumentException>(() => anyShape.Predict(Vector(1).Reshape([.. Enumerable.Repeat(1, 300)])), "\"x\"");
        Throws<ArgumentException>(() => anyShape.Predict<float, float>([], [], [1 << 30, 1 << 30, 1 << 30, 0]), "\"x\"");
    }

    [Case]
    public static void TakesViewsAndTensors() => OnEachEngine("dense", predictor =>
    {
        NDArray columns = Noise(4, 6).Transpose();
        Equal(predictor.Predict(columns), predictor.Predict(columns.Copy()));
        Equal(predictor.Predict(Tensor.From(columns)), predictor.Predict(columns));
    });

    [Case]
    public static void TheSpanOverloadAllocatesNothing() => OnEachEngine("dense", predictor =>
    {
        float[] rows = Noise(2, 4).ToArray<float>(), output = new float[7];
        Equal(predictor.Predict(rows, output.AsSpan()), 6);
        long before = GC.GetAllocatedBytesForCurrentThread();
        for (int i = 0; i < 1000; i++)
        {
            predictor.Predict(rows, output.AsSpan());
        }

        Equal(GC.GetAllocatedBytesForCurrentThread() - before, 0);
        That(predictor.Predict(Noise(2, 4)).Equals(output[..6]));
    });

    [Case]
    public static void RunsAnySignature()
    {
        Throws<ArgumentException>(() => Predictor.Load(File("signatures")), "serving_default", "subtract");
        using Predictor scale = Open("scale"), compiled = Open("compiled"), subtract = Open("subtract"), shout = Open("shout"), narrow = Open("narrow");
        Equal(scale.Predict(NDArray.Scalar(4f)), NDArray.Scalar(8f));
        Equal(compiled.Predict(Vector(1, 2)), Vector(2, 4));
        Equal(subtract.Predict(new Dictionary<string, NDArray> { ["a"] = Vector(5, 6), ["b"] = Vector(1) }), Vector(4, 5));
        Throws<ArgumentException>(() => subtract.Predict([Vector(1), Vector(2)]), "by name");
        Throws<ArgumentException>(() => subtract.Predict(new Dictionary<string, NDArray> { ["a"] = Noise(2), ["b"] = Noise(3) }), "Incompatible shapes");

        string[] texts = ["", "a\0é", new('x', 100)];
        Same(shout.PredictAll(NDArray.From(texts)), [NDArray.From(["", "A\0é", new string('X', 100)]), NDArray.From(texts)]);
        Same(narrow.PredictAll(Vector(1.5f)), [Vector(1.5f), NDArray.From([new Complex(1.5, -1.5)])]);

        using Predictor old = Predictor.Load(File("tf1"));
        Same(new[] { -2f, 2f }.Select(x => old.Predict(NDArray.Scalar(x)).Item<float>()), [2f, 2.5f]);

        static Predictor Open(string signature) => Predictor.Load(File("signatures"), signature);
    }

    [Case]
    public static void LargeAndSmallCallsShareOneState()
    {
        using Predictor counter = Predictor.Load(File("counter"));
        counter.Predict(NDArray.Full(100_000, 1f));
        Equal(counter.Predict(Vector(1)).Item<float>(), 100_001);
    }

    /// <summary>Only its speed would show that freezing had stopped, so this looks inside.</summary>
    [Case]
    public static void VariablesBecomeConstantsUnlessMoreIsNeeded()
    {
        Predictor.Load(File("dense")).Dispose(); // loads the library
        using Sequential lstm = new(Layers.Input(5, 4), Layers.LSTM(3));
        string recurrent = Scratch("lstm");
        lstm.Export(recurrent);
        That(new[] { File("dense"), File("stock"), File("convolutional"), Keras2File("dense_savedmodel"), recurrent }.All(Freezes));
        That(!Freezes(File("text")) && !Freezes(File("counter")));

        static bool Freezes(string path)
        {
            Assembly binding = typeof(Predictor).Assembly;
            object? model = binding.GetType("KerasCompat.SavedModelFolder")!.GetMethod("Read")!.Invoke(null, [path, null, true]);
            using var session = (IDisposable)Activator.CreateInstance(binding.GetType("KerasCompat.TensorFlowSession")!, [model, 0, false])!;
            return binding.GetType("KerasCompat.Freezer")!.GetMethod("Freeze")!.Invoke(null, [model, session]) is not null;
        }
    }

    [Case]
    public static void PoolThreadsGetTheSerialAnswers() => OnEachEngine("dense", predictor =>
    {
        using Model model = Model.Load(File("dense.keras"));
        NDArray x = Noise(200, 1, 4);
        NDArray[] serial = [.. Enumerable.Range(0, 200).Select(i => predictor.Predict(x[i]))];
        Task.WaitAll(Enumerable.Range(0, 16).Select(first => Task.Run(async () =>
        {
            for (int i = first; i < 200; i += 16)
            {
                Equal(predictor.Predict(x[i]), serial[i]);
                await Task.Yield();
                Close(model.Predict(x[i]), serial[i], 1e-5);
            }
        })));
    });

    [Case]
    public static void DisposalDuringCallsIsSafe() => OnEachEngine("convolutional", predictor =>
    {
        (NDArray[] x, NDArray[] y) = Recorded(File("convolutional"));
        using CountdownEvent running = new(4);
        Task[] callers = [.. new[] { .., .., ..1, ..1 }.Select(rows => Task.Factory.StartNew(() => Call(rows), TaskCreationOptions.LongRunning))];
        That(running.Wait(TimeSpan.FromMinutes(1)));
        GC.Collect();
        predictor.Dispose();
        predictor.Dispose();
        Task.WaitAll(callers);

        void Call(Range rows) => Throws<ObjectDisposedException>(() =>
        {
            for (int calls = 0; ; calls++)
            {
                Close(predictor.Predict(x[0][rows]), y[0][rows], 1e-5);
                _ = calls == 10 && running.Signal();
            }
        });
    });
}
