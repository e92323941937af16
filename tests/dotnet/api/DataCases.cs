using System.Runtime.CompilerServices;
using System.Text;

public static class DataCases
{
    private static readonly TimeSpan Limit = TimeSpan.FromSeconds(60);

    [Case]
    public static void QuotesCanBeTextAndAFooterCanBeSkipped()
    {
        string path = Scratch("reviews.tsv");
        File.WriteAllText(path, "review\tstars\n\"Great\" she said\t5\nfine\t3\nSource: made up\n");
        using Table table = Table.ReadCsv(path, "stars", new() { Quotes = false, SkipFooter = 1 });
        Same(table["review"].ToArray<string>(), ["\"Great\" she said", "fine"]);
    }

    [Case]
    public static void AMessyCsvGivesNamedFeaturesAndClasses()
    {
        string path = Scratch("plants.csv");
        File.WriteAllText(path, "Garden survey\r\n\r\nHeight;Soil;Kind\r\n1,5;clay;oak\r\n2;\"sand; wet\";ash\r\n;clay;oak\r\n4,25;Löss;ash\r\n", Encoding.Unicode);
        Throws<ArgumentException>(() => Table.ReadCsv(path, "kind"), "line 6, column 1", "missing");
        Throws<FileNotFoundException>(() => Table.ReadCsv("none.csv"), "none.csv");

        using Table table = Table.ReadCsv(path, label: ^1, new() { Missing = Missing.Drop });
        Same(table.FeatureNames, ["Height", "Soil"]);
        Same(table.ClassNames, ["ash", "oak"]);
        Same(table.Y.ToArray<int>(), [1, 0, 0]);
        Same(table["soil"].ToArray<string>(), ["clay", "sand; wet", "Löss"]);
        That(table.Length == 3 && table.Matrix().Equals(new[,] { { 1.5f }, { 2f }, { 4.25f } }));
        Throws<ArgumentException>(() => _ = table.X, "Soil is text");

        CsvOptions filled = new() { Features = ["height"], Missing = Missing.Fill(-1), ClassNames = ["oak", "ash"], Delimiter = ';', DecimalMark = ',' };
        var (head, tail) = Table.ReadCsv(path, "KIND", filled).Split(0.5, shuffle: false);
        That(head.X.Equals(new[] { 1.5f, 2f }) && tail.X.Equals(new[] { -1f, 4.25f }) && tail.Y.Equals(new[] { 0, 1 }));

        using Dataset rows = Dataset.FromCsv(path, 2, new() { Missing = Missing.Drop }, byName: true);
        Same(rows.Select(row => row["Soil"].Item<string>()), table["Soil"].ToArray<string>());
        StringLookup soils = Layers.StringLookup(outputMode: "one_hot");
        Throws<ArgumentException>(() => soils.Adapt(rows), "Column");
        soils.Adapt(rows.Column("soil"));
        Equal(soils.GetVocabulary().Length, 4);
        Tensor soil = Layers.Input(1, dtype: "string", name: "Soil"), height = Layers.Input(1, name: "Height");
        using Model model = new([soil, height], [Layers.Dense(1).Apply(Layers.Concatenate().Apply(soils.Apply(soil), height))]);
        model.Compile("sgd", "mse");
        model.Fit(rows, verbose: 0);
        Close(model.Predict(rows), model.Predict(table.Features));
    }

    [Case]
    public static void FoldersOfImagesGiveLabelsAndClassNames()
    {
        string root = Scratch("pets");
        foreach (int i in Enumerable.Range(0, 6))
        {
            string folder = Directory.CreateDirectory(Path.Combine(root, i < 3 ? "cat" : "dog")).FullName;
            Utils.SaveImage(Path.Combine(folder, $"{i}.png"), NDArray.Full((4, 6, 3), 40f * i), scale: false);
        }

        using Dataset pets = Dataset.FromImageFolder(root);
        Same(pets.ClassNames, ["cat", "dog"]);
        var (images, labels) = pets.Batch(32).Single();
        That(pets.Length == 6 && images.Shape == (6, 256, 256, 3));
        Same(labels.ToArray<int>(), [0, 0, 0, 1, 1, 1]);
        string last = Path.Combine(root, "dog", "5.png");
        Equal(Images.Read(last, 256), images[5]);
        Equal(Images.Decode(File.ReadAllBytes(last)), NDArray.Full((4, 6, 3), 200f));

        File.WriteAllText(last, "not a picture");
        Dataset small = Dataset.FromImageFolder(root, 1, "grayscale").Map(x => x[0, 0]);
        foreach (Action use in new Action[] { () => _ = small.ToList(), () => Line().Fit(small, verbose: 0) })
        {
            string message = Throws<ArgumentException>(use).Message;
            That(message.StartsWith(last, StringComparison.Ordinal) && !message.Contains('\n'), message);
        }

        File.Delete(last);
        Throws<FileNotFoundException>(() => _ = small.ToList(), "5.png");
    }

    [Case]
    public static void PixelBuffersKeepTheirOrder()
    {
        byte[] rgb = [1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12];
        NDArray image = NDArray.From(rgb, 2, 2, 3);
        That(image.Shape == (2, 2, 3) && image.Equals(rgb));
        Equal(Images.FromPixels(rgb, 2, 2), image.Cast("float32"));
        Equal(Images.FromPixels([3, 2, 1, 255, 6, 5, 4, 255, 0, 0, 9, 8, 7, 255, 12, 11, 10, 255, 0, 0], 2, 2, "bgra", stride: 10), image.Cast("float32"));
        Throws<ArgumentException>(() => Images.FromPixels(rgb, 2, 3), "18 bytes");
        Throws<ArgumentException>(() => Images.Decode([]), "not an image");
    }

    [Case]
    public static void TextIsReadAndAdaptedTo()
    {
        string root = Scratch("notes");
        File.WriteAllText(Path.Combine(Directory.CreateDirectory(Path.Combine(root, "a")).FullName, "1.txt"), "red red\r\n\r\nfish red", Encoding.Unicode);
        File.WriteAllText(Path.Combine(Directory.CreateDirectory(Path.Combine(root, "b")).FullName, "1.txt"), "Red fish");
        Same(Dataset.FromTextLines(Path.Combine(root, "*", "1.txt")).Select(line => line.X.Item<string>()), ["red red", "fish red", "Red fish"]);
        Same(Dataset.FromTextFiles(Path.Combine(root, "a")).Select(file => file.X.Item<string>()), ["red red\n\nfish red"]);

        Dataset notes = Dataset.FromTextFolder(root);
        TextVectorization words = Layers.TextVectorization(outputSequenceLength: 4);
        words.Adapt(notes);
        Same(words.Apply(NDArray.From(["Red cat fish"])).ToArray<long>(), [2, 1, 3, 0]);
        var (x, y) = notes.Batch(2).Map(text => words.Apply(text)).Single();
        That(x.Equals(new long[,] { { 2, 2, 3, 2 }, { 2, 3, 0, 0 } }) && y.Equals(new[] { 0, 1 }));
    }

    [Case]
    public static void WindowsFeedAnLstmAndSplitInTime()
    {
        Dataset windows = Dataset.FromWindows(Counting(24).Reshape(6, 4), 5, horizon: 0);
        using Sequential model = new(Layers.Input((5, 4)), Layers.LSTM(3));
        Equal(model.Predict(windows).Shape, (2, 3));
        Tensor[] all = Layers.LSTM(3, returnSequences: true, returnState: true).ApplyAll(windows.Batch(2).Single().X);
        That(all[0].Shape == (2, 5, 3) && all[1].Shape == (2, 3) && all[2].Shape == (2, 3));

        var (past, future) = Dataset.FromWindows(Counting(18), 3, horizon: 2).Split(0.8);
        That(past.Last().Y.Equals(new[] { 10f, 11f }) && future.First().X.Equals(new[,] { { 12f }, { 13f }, { 14f } }));
    }

    [Case]
    public static void StepsComposeAndASplitNeverLeaks()
    {
        NDArray x = Counting(50);
        Dataset all = Dataset.From(x, x).Shuffle(seed: 1).Map((a, b) => (a * 2, b)).Batch(8).Prefetch();
        x.Fill(0f);
        var (train, test) = all.Split(0.8);
        That(all.Length == 7 && train.Length == 5 && test.Length == 2);
        That(train.All(batch => Ops.All(Ops.Equal(batch.X, Tensor.From(batch.Y) * 2)).Item<bool>()));
        float[] first = Targets(train), second = Targets(train);
        That(!first.SequenceEqual(second));
        Same(first.Order(), second.Order());
        Same(second.Concat(Targets(test)).Order(), Counting(50).ToArray<float>());

        Equal(all.Repeat().Length, null);
        Equal(all.Repeat().Take(9).Count(), 9);
        Throws<ArgumentException>(() => all.Take(3).Split(0.5), "before take");
        Throws<ArgumentException>(() => all.Split(80), "0.8");
        Throws<InvalidOperationException>(() => all.Batch(2), "already");
        Throws<FormatException>(() => all.Map(Tensor (_) => throw new FormatException()));
    }

    [Case]
    public static void AModelGivesTheSameOnADatasetAsOnItsArrays()
    {
        NDArray x = Noise(40, 1), y = Noise(40), weights = Counting(40);
        using Model onArrays = Line(), onDataset = Line();
        Dataset rows = Dataset.From(x, y, weights);
        History expected = onArrays.Fit(x, y, 8, epochs: 2, verbose: 0, shuffle: false, sampleWeight: weights, validationData: (x, y, weights));
        History actual = onDataset.Fit(rows, batchSize: 8, epochs: 2, verbose: 0, shuffle: false, validationData: rows);
        Close(actual["loss"][1], expected["loss"][1], 1e-5);
        Close(actual["val_loss"][1], expected["val_loss"][1], 1e-5);
        Close(onDataset.Evaluate(rows.Batch(8), verbose: 0)["loss"], expected["val_loss"][1], 1e-5);
        Close(onDataset.Predict(rows), onArrays.Predict(x), 1e-5);

        Normalization scale = Layers.Normalization();
        scale.Adapt(Dataset.From(Vector(1, 3, 1, 3, 1, 3)).Batch(4));
        Close(scale.Apply(NDArray.From([3f], 1, 1)), [1]);

        Throws<ArgumentException>(() => onDataset.Fit(rows, y), "own targets");
        Throws<ArgumentException>(() => onDataset.Fit(rows, validationSplit: 0.2), "Split");
        Throws<ArgumentException>(() => onDataset.Fit(rows.Batch(4), batchSize: 8), "already");
        Throws<ArgumentException>(() => onDataset.Fit(Dataset.From(x)), "needs the targets");
        Throws<ArgumentException>(() => onDataset.Fit(Dataset.From([x, x], y)), "1 input");
        Throws<ArgumentException>(() => onDataset.Predict(rows.Repeat()), "without end");
        Throws<ArgumentException>(() => onDataset.Fit(rows.Repeat()), "without end");
        Throws<ArgumentException>(() => onDataset.TrainOnBatch(rows), "not a Dataset");
        Throws<ArgumentException>(() => Dataset.From(x, y[..3]), "(40, 1)", "(3,)");
    }

    [Case]
    public static void ShardsAndSeveralInputsReachAModel()
    {
        string folder = Path.GetDirectoryName(Scratch("shards"))!;
        NDArray rows = Counting(12).Reshape(6, 2);
        rows[..2].Save(Path.Combine(folder, "part.0.npy"));
        rows[2..].Save(Path.Combine(folder, "part.1.npy"));
        var (x, y) = Dataset.FromNpy(Path.Combine(folder, "part.*.npy")).Map(row => (row[..1], row[1])).Batch(6).Single();
        That(x.Equals(rows[.., ..1]) && y.Equals(rows[.., 1]));

        Tensor a = Layers.Input(1), b = Layers.Input(1);
        using Model difference = new([a, b], [a - b]);
        Dataset pairs = Dataset.From([rows[.., 1..], x]);
        Equal(difference.Predict(pairs), NDArray.Full((6, 1), 1f));
        Equal(difference.Predict(Dataset.FromBatches(pairs.Batch(4))), NDArray.Full((6, 1), 1f));
    }

    [Case]
    public static void AnIteratorIsPulledOnDemandAndAnewEachEpoch()
    {
        Source source = new(10);
        using Dataset batches = Dataset.FromBatches(source.Batches());
        Equal(source.Started, 0);
        using Model model = Line();
        BatchCounter counter = new(source);
        model.Fit(batches, epochs: 2, verbose: 0, callbacks: [counter]);
        Same(counter.PulledAtEachBatch, Enumerable.Range(1, 20));
        That(source is { Started: 2, Disposed: 2 });

        Equal(batches.First().X.Shape, (2, 1));
        model.Evaluate(batches, steps: 2, verbose: 0);
        That(source is { Started: 4, Disposed: 4, Pulled: 23 });

        Dataset cached = batches.Cache();
        Same(Targets(cached), Targets(cached));
        Equal(source.Started, 5);
    }

    [Case]
    public static void EpochsMayDifferInLength()
    {
        Queue<int> lengths = new([3, 5, 2]);
        List<int> finished = [];
        using Model model = Line();
        model.Fit(Dataset.FromBatches(Batches()), epochs: 3, verbose: 2, classWeight: new Dictionary<int, double> { [0] = 2 });
        Same(finished, [3, 5, 2]);
        lengths = new([1, 0]);
        Throws<ArgumentException>(() => model.Fit(Dataset.FromBatches(Batches()), epochs: 2, verbose: 0), "anew");

        IEnumerable<(NDArray, NDArray)> Batches()
        {
            int length = lengths.Dequeue();
            for (int i = 0; i < length; i++)
            {
                yield return (Noise(2, 1), NDArray.Zeros(2));
            }

            finished.Add(length);
        }
    }

    [Case]
    public static void AnIteratorsExceptionReachesTheCallerAsItself()
    {
        using Model model = Line();
        foreach (int failAt in new[] { 0, 3 })
        {
            Source source = new(10) { FailAt = failAt };
            Dataset batches = Dataset.FromBatches(source.Batches());
            That(Throws<FormatException>(() => model.Fit(batches, verbose: 0)) == source.Failure);
            That(Throws<FormatException>(() => model.Predict(Dataset.FromBatches(source.BatchesAsync()).Prefetch())) == source.Failure);
            That(Throws<FormatException>(() => Targets(batches)) == source.Failure);
            That(source is { Started: 3, Disposed: 3 });
        }

        NDArray[] uneven = [Noise(2, 3), Noise(2, 4)];
        Throws<ArgumentException>(() => _ = Dataset.FromBatches(uneven).ToList(), "Batch 2", "(2, 4)");
        Same(Dataset.FromBatches(uneven, varyingAxes: 1).Select(batch => batch.X), uneven);
        Throws<ArgumentException>(() => model.Fit(Dataset.FromBatches(Array.Empty<NDArray>())), "no batches");
    }

    [Case]
    public static async Task ASourceThatStallsHoldsUpNothing()
    {
        using Model model = Line();
        foreach (int available in new[] { 0, 2 })
        {
            Source source = new(available) { Stalls = true };
            using CancellationTokenSource cancellation = new();
            Dataset batches = Dataset.FromBatches(source.BatchesAsync());
            Task fit = model.FitAsync(batches, verbose: 0, cancellationToken: cancellation.Token);
            batches.Dispose();
            await source.Stalled.Task.WaitAsync(Limit);
            cancellation.Cancel();
            await Task.WhenAny(fit).WaitAsync(Limit);
            That(fit.IsCanceled && source is { Started: 1, Disposed: 1 });
        }

        // The prefetching thread is waiting for a third batch when the fit has had enough.
        Source ahead = new(2) { Stalls = true };
        await model.FitAsync(Dataset.FromBatches(ahead.BatchesAsync()).Prefetch(2), stepsPerEpoch: 2, verbose: 0).WaitAsync(Limit);
        Equal(ahead.Disposed, 1);
    }

    [Isolated]
    public static async Task TheProcessEndsWhileIteratorsAreBlocked()
    {
        Source fitted = new(2) { Stalls = true }, abandoned = new(1) { Stalls = true };
        _ = Line().FitAsync(Dataset.FromBatches(fitted.Batches()), verbose: 0);
        That(Dataset.FromBatches(abandoned.Batches()).Prefetch(2).GetEnumerator().MoveNext());
        await Task.WhenAll(fitted.Stalled.Task, abandoned.Stalled.Task).WaitAsync(Limit);
    }

    private static NDArray Counting(int count) => Vector([.. Enumerable.Range(0, count).Select(i => (float)i)]);

    private static float[] Targets(Dataset dataset) => [.. dataset.SelectMany(item => item.Y.ToArray<float>())];

    private static Sequential Line()
    {
        Sequential model = new(Layers.Input(1), Layers.Dense(1, kernelInitializer: "ones"));
        model.Compile(Optimizers.SGD(learningRate: 1e-3), "mse");
        return model;
    }

    private sealed class Source(int count)
    {
        public int Started { get; private set; }

        public int Pulled { get; private set; }

        public int Disposed { get; private set; }

        public int FailAt { get; init; } = -1;

        public bool Stalls { get; init; }

        public FormatException Failure { get; } = new("a bad record");

        public TaskCompletionSource Stalled { get; } = new(TaskCreationOptions.RunContinuationsAsynchronously);

        public IEnumerable<(NDArray, NDArray)> Batches()
        {
            Started++;
            try
            {
                NDArray reused = NDArray.Zeros((2, 1));
                for (int i = 0; i < count; i++)
                {
                    reused.Fill(Next(i));
                    yield return (reused, reused);
                }

                Thread.Sleep(Stall());
            }
            finally
            {
                Disposed++;
            }
        }

        public async IAsyncEnumerable<(NDArray, NDArray)> BatchesAsync([EnumeratorCancellation] CancellationToken token = default)
        {
            Started++;
            try
            {
                for (int i = 0; i < count; i++)
                {
                    await Task.Yield();
                    yield return (NDArray.Full((2, 1), Next(i)), NDArray.Zeros((2, 1)));
                }

                await Task.Delay(Stall(), token);
            }
            finally
            {
                Disposed++;
            }
        }

        private float Next(int position) => position == FailAt ? throw Failure : ++Pulled / 100f;

        private int Stall() => Stalls && Stalled.TrySetResult() ? Timeout.Infinite : 0;
    }

    private sealed class BatchCounter(Source source) : Callback
    {
        public List<int> PulledAtEachBatch { get; } = [];

        public override void OnTrainBatchEnd(int batch, Logs logs) => PulledAtEachBatch.Add(source.Pulled);
    }
}
