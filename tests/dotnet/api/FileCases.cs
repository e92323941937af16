using System.IO.Compression;

/// <summary>Streams, weights by name, and what other threads see while weights are loaded.</summary>
internal static class FileCases
{
    private static readonly NDArray X = Noise(70, 4);

    [Case]
    public static void StreamsNeedNotSeekAndStayOpen()
    {
        using Sequential model = ModelCases.Small(), other = ModelCases.Small();
        model.Fit(X, Noise(70, 2), verbose: 0);
        using Model loaded = Model.Load(Zipped(model.Save));
        Equal(loaded.Predict(X), model.Predict(X));
        Equal(loaded.GetOptimizer().Iterations, 3);
        other.LoadWeights(Zipped(model.SaveWeights));
        Equal(other.Predict(X), model.Predict(X));

        using MemoryStream framed = new();
        framed.Write("header"u8);
        model.Save(framed);
        framed.Position = "header".Length;
        Equal(Model.Load(framed).Predict(X), model.Predict(X));
        That(framed.CanRead);
        Throws<ArgumentException>(() => Model.Load(framed), "the stream");

        static GZipStream Zipped(Action<Stream> save)
        {
            MemoryStream bytes = new();
            using (GZipStream zipping = new(bytes, CompressionMode.Compress, leaveOpen: true))
            {
                save(zipping);
            }

            bytes.Position = 0;
            return new(bytes, CompressionMode.Decompress);
        }
    }

    [Case]
    public static void AStreamsOwnErrorComesBackAsItIs()
    {
        using Sequential model = ModelCases.Small();
        Throws<NotSupportedException>(() => model.Save(new MemoryStream(new byte[10])));
        Throws<InvalidDataException>(() => Model.Load(new GZipStream(new MemoryStream([1, 2, 3, 4]), CompressionMode.Decompress)));
        Throws<ArgumentException>(() => model.Save(new MemoryStream([], writable: false)), "written");
        Throws<ArgumentNullException>(() => model.LoadWeights(null!));
    }

    [Case]
    public static void WeightsLoadByName()
    {
        using Sequential old = new(Layers.Input(4), Layers.Dense(3, name: "body"), Layers.Dense(2, name: "head"));
        using Sequential grown = new(Layers.Input(4), Layers.Dense(4, name: "before"), Layers.Dense(3, name: "body"));
        NDArray[] before = grown.GetLayer("before").GetWeights();
        string path = Scratch("old.weights.h5");
        old.SaveWeights(path);
        grown.LoadWeights(path, byName: true);
        Same(grown.GetWeights(), [.. before, .. old.GetLayer("body").GetWeights()]);
    }

    [Case]
    public static void ASequentialHasAnInputAndAnOutput()
    {
        using Sequential body = ModelCases.Small();
        using Model grown = new(body.Input, body.Output * 2);
        Close(grown.Predict(X), (Tensor.From(body.Predict(X)) * 2).ToNDArray());
        Throws<KerasException>(() => _ = new Sequential(Layers.Dense(1)).Output, "no defined outputs yet");
    }

    [Case]
    public static async Task PredictSeesOneSetOfWeightsOrTheOther()
    {
        using Sequential model = new(Layers.Input(4), Enumerable.Range(0, 6).Select(_ => Layers.Dense(4)));
        using Model sharer = new(model.Input, model.Output);
        string path = Scratch("first.weights.h5");
        model.SaveWeights(path);
        NDArray[] first = model.GetWeights(), second = [.. first.Select(weight => Noise(weight.Shape.ToArray()))];
        NDArray one = sharer.Predict(X);
        model.SetWeights(second);
        NDArray other = sharer.Predict(X);
        Task swapping = Task.Run(() =>
        {
            for (int i = 0; i < 10; i++)
            {
                model.SetWeights(first);
                model.SetWeights(second);
            }

            model.LoadWeights(path);
        });
        while (!swapping.IsCompleted)
        {
            NDArray seen = sharer.Predict(X), row = model.Predict(X[..1]);
            That(seen.AllClose(one, atol: 1e-5) || seen.AllClose(other, atol: 1e-5));
            That(row.AllClose(one[..1], atol: 1e-5) || row.AllClose(other[..1], atol: 1e-5));
        }

        await swapping;
    }

    [Case]
    public static void SettingWeightsFromWithinAPredictionDoesNotHang()
    {
        using Sequential model = ModelCases.Small();
        NDArray[] weights = model.GetWeights();
        model.Predict(X, callbacks: [new AtPredictEnd(() => model.SetWeights(weights))]);
        Action elsewhere = () => Task.Factory.StartNew(() => model.SetWeights(weights), TaskCreationOptions.LongRunning).GetAwaiter().GetResult();
        Throws<InvalidOperationException>(() => model.Predict(X, callbacks: [new AtPredictEnd(elsewhere)]), "in use");
        Throws<InvalidOperationException>(() => model.Predict(Dataset.FromBatches(Batches())), "in use");

        IEnumerable<NDArray> Batches()
        {
            yield return X;
            model.SetWeights(weights);
        }
    }

    [Case]
    public static void AnArrayIsSavedThroughALinkAndKeepsTheFilesMode()
    {
        string path = Scratch("private.npy");
        Vector(1).Save(path);
        if (!OperatingSystem.IsWindows())
        {
            const UnixFileMode OwnerOnly = UnixFileMode.UserRead | UnixFileMode.UserWrite;
            File.SetUnixFileMode(path, OwnerOnly);
            Vector(2).Save(File.CreateSymbolicLink(path + ".link", "private.npy").FullName);
            That(NDArray.Load(path) == Vector(2) && File.GetUnixFileMode(path) == OwnerOnly);
        }

        string longest = Scratch(new string('n', 251) + ".npy");
        Vector(3).Save(longest);
        Equal(NDArray.Load(longest), Vector(3));
    }

    [Isolated]
    public static void ALimitOnFileSizesIsAnIOException()
    {
        using Sequential model = new(Layers.Input(4), Layers.Dense(1000));
        NDArray array = Noise(4000);
        (string Name, Action<string> Save)[] savers =
            [("m.h5", model.Save), ("m.keras", model.Save), ("m.weights.h5", model.SaveWeights), ("a.npy", array.Save)];
        foreach ((string name, Action<string> save) in OperatingSystem.IsWindows() ? [] : savers)
        {
            File.WriteAllText(name, "earlier");
            PythonEscape.Evaluate<bool?>("lambda size: (r := __import__('resource')).setrlimit(r.RLIMIT_FSIZE, (size, size))", 6000);
            Throws<IOException>(() => save(name), "too large");
            Equal(File.ReadAllText(name), "earlier");
        }
    }

    private sealed class AtPredictEnd(Action action) : Callback
    {
        public override void OnPredictEnd(Logs logs) => action();
    }
}
