internal static class TypedLayerCases
{
    [Case]
    public static void LayersHaveTheirTypesAlsoWhenLoaded()
    {
        using var made = new Sequential(
            Layers.Input(4, 2), Layers.Conv1D(3, 2, useBias: false), Layers.BatchNormalization(name: "norm"), Layers.Activation("relu"), Layers.SpatialDropout1D(0.1),
            Layers.OneBlob(2), Layers.LayerNormalization(fused: true), Layers.Bidirectional(Layers.LSTM(2)), Layers.Dense(1, name: "head"));
        string path = Scratch("typed.keras");
        made.Save(path);
        using Model loaded = Model.Load(path);
        foreach (Model model in new[] { made, loaded })
        {
            IReadOnlyList<Layer> layers = model.GetLayers();
            Same(layers.Select(layer => layer.GetType().Name), ["Conv1D", "BatchNormalization", "ActivationLayer", "SpatialDropout1D", "OneBlob", "LayerNormalization", "Bidirectional", "Dense"]);
            BatchNormalization norm = layers.OfType<BatchNormalization>().Single();
            Equal(norm.ToString(), "norm (BatchNormalization)");
            Same([norm.Gamma!, norm.Beta!, norm.MovingMean, norm.MovingVariance], norm.Weights);
            Equal(layers.OfType<Dropout>().Count(), 1);
            Equal(layers.OfType<Conv1D>().Single().Bias, null);
            Equal(((LSTM)layers.OfType<Bidirectional>().Single().BackwardLayer).RecurrentKernel.Shape, (2, 8));
            var head = (Dense)model.GetLayer("head");
            head.Kernel.Assign(NDArray.Zeros((4, 1)));
            head.Bias!.Assign(Vector(7));
            Close(model.Apply(Noise(1, 4, 2)), [7]);
        }
    }

    [Case]
    public static void AWeightIsThereOnceBuiltAndStaysUnderLora()
    {
        Dense dense = Layers.Dense(2, name: "late");
        Throws<InvalidOperationException>(() => _ = dense.Bias, "late", "built");
        Throws<InvalidOperationException>(() => _ = Layers.MultiHeadAttention(1, 2).QueryDense, "built");
        dense.EnsureBuilt((1, 3));
        Variable kernel = dense.Kernel;
        dense.EnableLora(1);
        Equal(dense.Kernel, kernel);
        dense.Dispose();
        Equal(dense.ToString(), "Dense (disposed)");
    }

    [Case]
    public static void SeveralResultsCanBeNamed()
    {
        var (values, indices) = Ops.TopK(Vector(1, 9, 4), 2);
        Close(values, [9, 4]);
        Close(indices, [1, 2]);
        var (u, s, vh) = Ops.Svd(Noise(3, 2), fullMatrices: false);
        Close(Ops.Matmul(u * s, vh).ToNDArray(), Noise(3, 2), 1e-5);
        var (_, _, _, counts) = Ops.Unique(Vector(5, 3, 5), returnIndex: true, returnInverse: true, returnCounts: true);
        Close(counts, [1, 2]);
        var (labels, scores) = Ops.CtcDecode(Noise(2, 5, 4), NDArray.From([5, 5]), "beam_search", topPaths: 3);
        Same([labels.Shape[0], labels.Shape[1], scores.Shape[0], scores.Shape[1]], [3, 2, 2, 3]);
        Throws<ArgumentException>(() => (_, _) = Ops.Svd(Noise(3, 2)), "3 tensors, not 2");
    }

    [Case]
    public static void RearrangeTakesLengths() =>
        Equal(Ops.Rearrange(Noise(2, 6), "b (h w) -> b w h", new() { ["h"] = 2 }).Shape, (2, 3, 2));

    [Case]
    public static void RectangularArraysGoStraightIntoFit()
    {
        using var model = new Sequential(Layers.Input(2), Layers.Dense(1, kernelInitializer: "ones"));
        model.Compile(Optimizers.SGD(0), "mse");
        float[,] x = { { 1, 2 }, { 3, 4 } };
        double[] y = [3, 9];
        Close(model.Fit(x, y, validationData: (x, y), verbose: 0)["val_loss"][0], 2);
    }

    [Case]
    public static void AQuantizedModelAnswersAlikeAndIsSavedSo()
    {
        foreach ((string mode, int? blockSize, bool weightsOnly, double tolerance) in new[] { ("int8", (int?)null, false, 0.05), ("int8", null, true, 0.02), ("int4", 4, false, 0.3) })
        {
            Utils.SetRandomSeed(1);
            using var model = new Sequential(Layers.Input(8), Layers.Dense(8, name: "body"), Layers.Dense(2, name: "head"));
            NDArray before = model.Predict(Noise(4, 8));
            Same(model.Quantize(mode, ["body"], blockSize, weightsOnly), ["body"]);
            NDArray after = model.Predict(Noise(4, 8));
            That(!after.AllClose(before, 1e-6, 1e-6));
            Close(after, before, tolerance);
            Close(after, model.Apply(Noise(4, 8)).ToNDArray(), 1e-5);
            string path = Scratch("small.keras");
            model.Save(path);
            using Model loaded = Model.Load(path);
            Close(loaded.Predict(Noise(4, 8)), after, 1e-5);
            Same(loaded.GetLayers().OfType<Dense>().Select(layer => layer.Kernel.DType == DType.Float32), [false, true]);
        }

        using Layer norm = Layers.LayerNormalization();
        norm.EnsureBuilt((1, 2));
        Throws<InvalidOperationException>(() => norm.Quantize("int8"), "LayerNormalization", "cannot be quantized");
        Throws<ArgumentException>(() => norm.Quantize("int7"), "int7", "int8");
        Throws<ArgumentException>(() => norm.Quantize("int8", blockSize: 4), "int4");
    }

    [Case]
    public static void TensorBoardWritesItsLogs()
    {
        using var model = new Sequential(Layers.Input(2), Layers.Dense(1));
        model.Compile("sgd", "mse");
        string folder = Scratch("logs");
        model.Fit(Noise(8, 2), Noise(8, 1), epochs: 2, validationSplit: 0.5, verbose: 0, callbacks: [Callbacks.TensorBoard(folder, histogramFreq: 1)]);
        string Written(string part) => string.Concat(Directory.GetFiles(Path.Combine(folder, part)).Select(File.ReadAllText));
        That(Written("train").Contains("epoch_loss") && Written("train").Contains("kernel/histogram") && Written("validation").Contains("epoch_loss"));
    }

    [Case]
    public static void PlotModelDrawsOrAsksForGraphviz()
    {
        using var model = new Sequential(Layers.Input(2), Layers.Dense(1, name: "head"));
        string path = Scratch("model.svg");
        void Plot() => Utils.PlotModel(model, path, showLayerNames: true);
        if (PythonEscape.Evaluate<string?>("__import__('shutil').which('dot')") is null)
        {
            Throws<KerasException>(Plot, "install graphviz");
            return;
        }

        Plot();
        That(File.ReadAllText(path).Contains("head"));
    }

    [Case]
    public static void TheEscapeTakesAndGivesDatasets()
    {
        using Dataset rows = Dataset.From(Vector(1, 2, 3, 4), Vector(5, 6, 7, 8));
        static float[] Inputs(Dataset batches) => [.. batches.SelectMany(item => item.X.ToArray<float>())];
        Equal(PythonEscape.Evaluate<int>("lambda d: d.cardinality()", rows), 4);
        Same(Inputs(PythonEscape.Evaluate<Dataset>("lambda d: d.shard(2, 1)", rows).Batch(2)), [2, 4]);
        Same(Inputs(PythonEscape.Evaluate<(Dataset, int)>("lambda d: (d.take(1), 0)", rows).Item1), [1]);
        Dataset fed = Dataset.FromBatches(Enumerable.Range(1, 3).Select(i => (Vector(i), Vector(0))));
        using Dataset shard = PythonEscape.Evaluate<Dataset>("lambda d: d.shard(2, 0)", fed);
        fed.Dispose();
        Same(Inputs(shard), [1, 3]);

        using var model = new Sequential(Layers.Input(2), Layers.Dense(1));
        foreach (string steps in new[] { "", ".batch(3)", ".batch(3, drop_remainder=True).prefetch(1)", ".batch(2).unbatch()" })
        {
            using Dataset plain = PythonEscape.Evaluate<Dataset>($"tf.data.Dataset.from_tensor_slices(np.ones((6, 2), 'float32')){steps}");
            Equal(model.Predict(plain).Shape, (6, 1));
        }
    }

    [Case]
    public static void TheEscapeTakesAndGivesNone()
    {
        using Layer layer = Layers.Dense(1);
        PythonEscape.Evaluate("lambda layer: setattr(layer, 'trainable', False)", layer);
        That(!layer.Trainable);
        That(!PythonEscape.Evaluate<bool>("None") && PythonEscape.Evaluate<int?>("None") is null && PythonEscape.Evaluate<Tensor?>("None") is null);
        That(PythonEscape.Evaluate<bool>("lambda x: x is None", null!));
    }
}
