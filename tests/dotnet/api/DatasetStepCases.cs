public static class DatasetStepCases
{
    [Case]
    public static void FilterSkipAndUnbatchGoIntoFit()
    {
        Dataset rows = Dataset.From(Counting(10), Counting(10));
        Dataset kept = rows.Filter((x, y) => y > 2).Filter(x => x < 8).Batch(2).Unbatch().Skip(1);
        Same(Targets(kept), [4f, 5, 6, 7]);
        Close(Loss(kept), Loss(Dataset.From(Counting(10)[4..8], Counting(10)[4..8])), 1e-4);
        Same(Targets(rows.Skip(-1)), Targets(rows));

        Throws<ArgumentException>(() => rows.Batch(2).Filter(x => x > 0), "one bool", "before Batch");
        Throws<ArgumentException>(() => rows.Filter(x => x), "float32");
        Throws<ArgumentException>(() => rows.Skip(1).Split(0.5), "before skip");
        Throws<ArgumentException>(() => Loss(rows.Repeat().Filter(x => x > 0)), "without end");
        Throws<ArgumentException>(() => rows.Filter(x => x < 0).SaveTFRecords(Scratch("none")), "empty");
        Throws<ArgumentException>(() => Dataset.From(Vector(1, 2)).Unbatch(), "no axes");
    }

    [Case]
    public static void ZippedRowsStayPaired()
    {
        Dataset x = Dataset.From(Counting(20)), y = x.Map(v => v * 2);
        var (train, test) = Dataset.Zip(x, y).Shuffle(seed: 1).Split(0.75);
        That(train.Length == 15 && train.Concat(test).All(row => row.Y.Item<float>() == 2 * row.X.Item<float>()));
        Close(Loss(Dataset.Zip(x.Take(4), y.Repeat())), Loss(Dataset.Zip(x, y).Take(4)), 1e-4);

        Tensor a = Layers.Input(1, name: "a"), b = Layers.Input(1, name: "b");
        using Model difference = new([a, b], [b - a]);
        Close(difference.Predict(Dataset.Zip([x, y], x)), Counting(20));
        Close(difference.Predict(Dataset.Zip(new Dictionary<string, Dataset> { ["b"] = y, ["a"] = x })), Counting(20));

        Throws<ArgumentException>(() => Dataset.Zip(x, y.Take(3)), "[3, 20]");
        Throws<ArgumentException>(() => Dataset.Zip(train, y), "targets of its own");
        Throws<ArgumentException>(() => Dataset.Zip(x.Batch(1), y), "in batches");
        Throws<ArgumentException>(() => Dataset.Zip(x.Cache(), y).Split(0.5), "Split each");
    }

    [Case]
    public static void ConcatenatedRowsAreMixedAndSplitByPart()
    {
        NDArray numbers = Counting(40);
        Dataset low = Dataset.From(numbers[..30], numbers[..30]), both = low.Concat(Dataset.From(numbers[30..], numbers[30..]));
        Same(Targets(both), numbers.ToArray<float>());
        Dataset mixed = both.Shuffle(seed: 1);
        float[] first = Targets(mixed);
        Same(first.Order(), Targets(both));
        That(first[..20].Any(n => n >= 30) && !first.SequenceEqual(Targets(mixed)));
        var (train, test) = mixed.Split(0.8);
        That(Targets(test).Count(n => n >= 30) == 2 && !Targets(train).Intersect(Targets(test)).Any());
        Close(Loss(both), Loss(Dataset.From(numbers, numbers)), 1e-4);

        Dataset pulled = Dataset.FromBatches([(numbers[..2], numbers[..2])]);
        Same(Targets(pulled.Concat(pulled).Unbatch().Concat(low.Take(1)).Batch(2)), [0f, 1, 0, 1, 0]);
        Throws<ArgumentException>(() => low.Concat(Dataset.From(numbers, numbers.Cast("int32"))), "float32", "int32");
        Throws<ArgumentException>(() => low.Repeat().Concat(low), "never begin");
    }

    [Case]
    public static void RowsOfUnequalLengthArePaddedAndBucketed()
    {
        int[] lengths = [1, 5, 2, 6, 3];
        Dataset rows = Dataset.FromBatches(lengths.Select(n => (NDArray.Full((1, n), n), NDArray.Full((1, n), 1))), varyingAxes: 1).Unbatch();
        var (x, y) = rows.PaddedBatch(2, targetPadValue: -1).First();
        That(x.Equals(new[,] { { 1, 0, 0, 0, 0 }, { 5, 5, 5, 5, 5 } }) && y[0].Equals(new[] { 1, -1, -1, -1, -1 }));
        Same(rows.BucketByLength([4], 2).Select(batch => batch.X.Shape), [(2, 2), (2, 6), (1, 3)]);

        using Sequential tagger = new(Layers.Input([null], dtype: "int32"), Layers.Embedding(7, 2, maskZero: true));
        tagger.Compile(Optimizers.SGD(0.0), Losses.SparseCategoricalCrossentropy(fromLogits: true, ignoreClass: -1));
        double padded = tagger.Fit(rows.BucketByLength([9], 5, targetPadValue: -1), verbose: 0)["loss"][0];
        Close(padded, tagger.Evaluate(rows.Shuffle().PaddedBatch(5, targetPadValue: -1), verbose: 0)["loss"], 1e-5);

        Throws<ArgumentException>(() => _ = rows.PaddedBatch(2, padValue: 0.5).First(), "int32 cannot be padded");
        Throws<ArgumentException>(() => rows.BucketByLength([4, 4], 2), "rising");
        Throws<InvalidOperationException>(() => rows.PaddedBatch(2).Batch(2), "already");
    }

    [Case]
    public static void MapTakesSeveralOrNamedInputsAndTheyAreSaved()
    {
        Dataset named = Dataset.From(new Dictionary<string, NDArray> { ["a"] = Counting(4), ["b"] = Counting(4) });
        Dataset changed = named.Map(x => x.With("b", x["b"] * 3)).Filter(x => x["a"] > 0);
        Dataset pairs = changed.Map(x => ([x["a"], x["b"]], x["b"])).Map((x, y) => ([x[1], x[0]], y));
        Dataset differences = pairs.Map((TensorGroup x) => x[0] - x[1]);
        Same(differences.Select(row => row.X.Item<float>()), [2f, 4, 6]);
        That(differences.Map((x, y) => y).All(row => row.Targets is null));
        Throws<ArgumentException>(() => pairs.Map(x => x[0] - x[1]), "(TensorGroup x)");
        Throws<KeyNotFoundException>(() => named.Map(x => x["c"]), "a, b");

        string path = Scratch("rows.tfrecord");
        differences.SaveTFRecords(path);
        Close(Loss(Dataset.FromTFRecords(path)), Loss(differences), 1e-4);
        changed.SaveTFRecords(path);
        Same(Targets(Dataset.FromTFRecords(path, label: "b")), [3f, 6, 9]);
        File.WriteAllBytes(path, File.ReadAllBytes(path)[..^3]);
        Throws<ArgumentException>(() => Dataset.FromTFRecords(path), "rows.tfrecord is damaged");
    }

    [Case]
    public static void SourceForTheFirstReleaseKeepsItsMeaning()
    {
        Dataset rows = Dataset.From(Counting(3));
        That(rows.Map(x => x).Map(x => x[0]).Map(x => (x, x)).Map((x, y) => (y, x)).Last().Y.Equals(2f));
        IEnumerable<(DatasetItem First, DatasetItem Second)> pairs = rows.Zip(rows.Skip(1));
        Same(pairs.Select(pair => pair.Second.X.Item<float>() - pair.First.X.Item<float>()), [1f, 1]);
        Equal(rows.Zip(rows, rows).Count(), 3);
    }

    private static NDArray Counting(int count) => Vector([.. Enumerable.Range(0, count).Select(i => (float)i)]).Reshape(count, 1);

    private static float[] Targets(Dataset dataset) => [.. dataset.SelectMany(item => item.Y.ToArray<float>())];

    /// <summary>Of one epoch, in which a model that answers 0 learns nothing.</summary>
    private static double Loss(Dataset dataset)
    {
        using Sequential model = new(Layers.Input(1), Layers.Dense(1, kernelInitializer: "zeros"));
        model.Compile(Optimizers.SGD(0.0), "mse");
        return model.Fit(dataset, verbose: 0)["loss"][0];
    }
}
