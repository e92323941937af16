/// <summary>The files of onnx_files.py, which stand for those of other tools.</summary>
internal static class OnnxCases
{
    private static readonly NDArray Row = Vector(1, 0, 0, 2).Reshape(1, 4), Product = Vector(18, 21, 24).Reshape(1, 3);

    [Case]
    public static void PassesEachTypeInAnyShape()
    {
        foreach (string dtype in "bool int8 int16 int32 int64 uint8 uint16 uint32 uint64 float16 float32 float64 string".Split(' '))
        {
            using Predictor identity = Open($"identity_{dtype}");
            Equal(identity.Inputs.Single(), new TensorSpec("x", dtype, null));
            NDArray x = dtype == "string"
                ? NDArray.FromBytes([[], [0x61, 0, 0x62], [0x89, 0xFF], "é"u8.ToArray(), new byte[1000], [1]]).Reshape(2, 3)
                : Vector(0, 1, 2, 3, 100, 127).Reshape(2, 3).Cast(dtype);
            foreach (NDArray part in new[] { x, x.Transpose(), x[1], x[1, 2], x[0..0] })
            {
                NDArray y = identity.Predict(part);
                Equal((y.DType, y.Shape), (part.DType, part.Shape));
                Equal(y, part);
            }
        }
    }

    [Case]
    public static void TakesSeveralInputsByPositionOrName()
    {
        using Predictor scaled = Open("scaled"), rows = Open("rows");
        Same(scaled.Inputs.Select(input => input.ToString()), ["z:0: float32 (None,)", "é: float32 ()"]);
        Same(scaled.PredictAll([Vector(3, 5), NDArray.Scalar(1f)]), [Vector(2, 4), Vector(2, 4)]);
        Equal(rows.PredictAll(new Dictionary<string, NDArray> { ["é"] = Vector(1, 2), ["z:0"] = Vector(3, 5) })["less"], Vector(2, 3));
        Throws<ArgumentException>(() => rows.PredictAll([Vector(3, 5), Vector(1)]), "\"é\" has 1 rows");
        Throws<ArgumentException>(() => scaled.PredictAll([Vector(3, 5), Vector(1)]), "\"é\"", "(1,)");
        Equal(scaled.ClassNames, null);
    }

    [Case]
    public static void AnInitializerIsNoInputAndMayBeExternal()
    {
        foreach (string name in new[] { "product", "external" })
        {
            using Predictor predictor = Open(name);
            Equal(predictor.Engine, "onnxruntime");
            Equal(predictor.Predict(Row), Product);
        }
    }

    [Case]
    public static void RefusesExternalDataThatIsOutsideOrMissing()
    {
        foreach (string way in new[] { "above", "absolute", "linked", "nested" })
        {
            Throws<ArgumentException>(() => Open($"external_{way}"), "kernel.bin", "outside its folder");
        }

        Throws<ArgumentException>(() => Open("external_missing"), "nothing.bin", "missing");
        Throws<ArgumentException>(() => Open("external_short"), "kernel");
    }

    [Case]
    public static void MapsOfScoresBecomeAMatrixAndListsAreLeftOut()
    {
        using Predictor classifier = Open("classifier");
        NDArray x = Vector(0.1f, 0.7f, 0.2f, 0.5f, 0.25f, 0.25f).Reshape(2, 3);
        Predictions outputs = classifier.PredictAll(x);
        Same(outputs.Names, ["label", "scores"]);
        Same(outputs, [NDArray.From([1L, 0]), x]);
        Throws<ArgumentException>(() => Open("list_input"), "\"list\"", "not a dense tensor");
    }

    [Case]
    public static void AnOpThatFailsThrowsAndLeavesThePredictorUsable()
    {
        using Predictor quotient = Open("quotient"), zeros = Open("zeros");
        string message = Throws<ArgumentException>(() => quotient.Predict([NDArray.From([1, 2]), NDArray.From([1, 2, 3])]), "Div", "2 by 3", "\"a\" and \"b\"").Message;
        That(!message.Contains("::", StringComparison.Ordinal), message);
        Throws<ArgumentException>(() => quotient.Predict([NDArray.From([1]), NDArray.From([0])]), "by zero");
        Equal(quotient.Predict([NDArray.From([6]), NDArray.From([2])]), NDArray.From([3]));
        Throws<InsufficientMemoryException>(() => zeros.Predict(NDArray.From([1L << 58])));
        Throws<ArgumentException>(() => Open("unknown_op"), "Guess", "not a registered");
    }

    [Case]
    public static void RefusesAnEmptySequenceOnWhichOnnxRuntimeWouldAbort()
    {
        using Predictor recurrent = Open("recurrent");
        Throws<ArgumentException>(() => recurrent.Predict(Noise(0, 2, 2)), "\"x\" is empty");
        Throws<ArgumentException>(() => recurrent.Predict<float, float>([], [], [2, 0, 2]), "\"x\" is empty");
        Equal(recurrent.Predict(Noise(3, 1, 2)).Shape, (3, 1, 1, 2));
    }

    [Case]
    public static void RefusesEveryTruncationAndSurvivesFlippedBits()
    {
        byte[] whole = File.ReadAllBytes(PathOf("counting"));
        string path = Scratch("modèle [1].onnx");
        for (int length = 0; length < whole.Length - 40; length++) // only opsets that it does not use follow
        {
            File.WriteAllBytes(path, whole[..length]);
            Throws<ArgumentException>(() => Predictor.Load(path), path);
        }

        Throws<ArgumentException>(() => Predictor.Load(path), "truncated");
        whole = File.ReadAllBytes(PathOf("product"));
        int answered = 0;
        for (int bit = 0; bit < 8 * whole.Length; bit += 3)
        {
            File.WriteAllBytes(path, [.. whole.Select((value, i) => i == bit / 8 ? (byte)(value ^ (1 << (bit % 8))) : value)]);
            try
            {
                using Predictor predictor = Predictor.Load(path);
                answered += predictor.PredictAll(Row).Count;
            }
            catch (ArgumentException)
            {
            }
        }

        That(answered > 0);
    }

    [Isolated]
    public static void CancellingStopsACallThatWouldNeverEnd()
    {
        using Predictor counting = Open("counting");
        using CancellationTokenSource source = new();
        Task<NDArray> endless = counting.PredictAsync(NDArray.Scalar(long.MaxValue), source.Token);
        That(SpinWait.SpinUntil(() => BusyThreads() > 0, TimeSpan.FromMinutes(1)));
        Thread.Sleep(100);
        source.Cancel();
        EndsCancelled(endless);
        That(SpinWait.SpinUntil(() => BusyThreads() == 0, TimeSpan.FromMinutes(1))); // the call has stopped, and not only its task
        Equal(counting.Predict(NDArray.Scalar(2L)), NDArray.Scalar(2f));

        static int BusyThreads()
        {
            ThreadPool.GetMaxThreads(out int most, out _);
            ThreadPool.GetAvailableThreads(out int free, out _);
            return most - free;
        }
    }

    public static Predictor Open(string name) => Predictor.Load(PathOf(name));

    private static string PathOf(string name) => Written.File($"onnx/{name}.onnx");
}
