using System.Text.Json.Nodes;

internal static class ModelCases
{
    public static Sequential Small(Loss? loss = null, Optimizer? optimizer = null)
    {
        Utils.SetRandomSeed(1);
        Sequential model = new(Layers.Input(4), Layers.Dense(8, activation: "tanh", name: "hidden"), Layers.Dense(2, name: "head"));
        model.Compile(optimizer ?? Optimizers.SGD(0.05), loss ?? "mse", metrics: ["mae"]);
        return model;
    }

    [Case]
    public static void StepsFollowAFitAndABadCompileNamesItsCause()
    {
        using Sequential model = Small();
        NDArray x = Noise(32, 4), y = Noise(32, 2);
        model.Fit(x, y, verbose: 0);
        model.TrainOnBatch(x, y);
        Equal(model.GetOptimizer().Iterations, 2);
        Callback recompiling = new CustomPartCases.AtEpochEnd((own, _) => own.Compile("sgd", "mse"));
        Throws<KerasException>(() => model.Fit(x, y, epochs: 2, verbose: 0, callbacks: [recompiling]), "compiled again during its own fit");
        Throws<ArgumentException>(() => model.Compile("sgd", "mse", stepsPerExecution: -1), "steps_per_execution");
    }

    [Case]
    public static void OutputsHaveTheSameNamesAndOrderInAModelItsExportAndAPredictor()
    {
        Tensor input = Layers.Input(2, 3);
        Tensor[] states = Layers.GRU(2, returnSequences: true, returnState: true, name: "memory").ApplyAll(input);
        using Model model = new(input, [Layers.Dense(1, name: "score").Apply(states[1]), .. states]);
        string path = Scratch("export");
        model.Export(path);
        using Model loaded = Model.Load(path);
        using Predictor served = Predictor.Load(path);
        NDArray x = Noise(4, 2, 3);
        Predictions expected = model.PredictAll(x);
        foreach (Predictions actual in (Predictions[])[loaded.PredictAll(x), served.PredictAll(x)])
        {
            foreach ((int position, string name) in ((string[])["score", "memory", "memory_1"]).Index())
            {
                Close(actual[position], expected[name]);
                Close(actual[name], expected[position]);
            }
        }
    }

    [Case]
    public static void LayerNormalizationGivesTheExactRow()
    {
        NDArray x = NDArray.From(Enumerable.Range(0, 10).Select(i => 10f * i).ToArray(), 5, 2);
        Tensor output = Layers.LayerNormalization(axis: 1).Apply(x);
        That(output.Shape == (5, 2));
        That(output.ToNDArray()[0].Equals(new[] { -0.99998f, 0.99998f }));
    }

    [Case]
    public static void EmbeddingTakesFloats() => Equal(Layers.Embedding(256, 12).Apply(NDArray.Full((3, 4), 7f)).Shape, (3, 4, 12));

    [Case]
    public static void TrainsEvaluatesSavesAndLoads()
    {
        using Sequential model = Small();
        NDArray x = Noise(100, 4), y = x[.., 1..3];
        History history = model.Fit(x, y, epochs: 5, batchSize: 10, verbose: 0, validationData: (x[..20], y[..20]));
        Same(history.Epochs, [0, 1, 2, 3, 4]);
        That(history["loss"][^1] < history["loss"][0] / 2);
        Close(model.Evaluate(x[..20], y[..20], verbose: 0)["mae"], history["val_mae"][^1]);
        Throws<KeyNotFoundException>(() => _ = history["accuracy"], "accuracy", "val_loss");

        string path = Scratch("it's a \"model\" é.keras");
        model.Save(path);
        using Model again = Model.Load(path);
        That(again is Sequential);
        Equal(again.Predict(x), model.Predict(x));
        Close(again.Predict(x[..3]), model.Predict(x)[..3]);
        Equal(again.GetOptimizer().Iterations, 50);
    }

    [Case]
    public static void FitLeavesTheWeightsOfStockKeras()
    {
        using Sequential model = new(Layers.Input(4), Layers.Dense(8, activation: "tanh"), Layers.Dense(2));
        NDArray x = Noise(30, 4), labels = NDArray.From(Enumerable.Range(0, 30).Select(i => i % 2).ToArray()), weights = Noise(30);
        const string Stock = """
            lambda model, x, y, weights, classes: [
                (twin := __import__("keras").models.model_from_json(model.to_json())).set_weights(model.get_weights()),
                twin.compile("sgd", keras.losses.SparseCategoricalCrossentropy(from_logits=True)),
                twin.fit(x, y, 7, 2, 0, shuffle=False, sample_weight=weights, validation_split=0.2),
                twin.fit(x, y, 7, 1, 0, shuffle=False, class_weight=classes),
                twin.train_on_batch(x, y),
                twin.get_weights()][-1]
            """;
        Dictionary<int, double> classes = new() { [0] = 0.5, [1] = 3 };
        NDArray[] expected = PythonEscape.Evaluate<NDArray[]>(Stock, model, x, labels, weights, classes);
        model.Compile("sgd", Losses.SparseCategoricalCrossentropy(fromLogits: true));
        model.Fit(x, labels, 7, 2, 0, shuffle: false, sampleWeight: weights, validationSplit: 0.2);
        model.Fit(x, labels, 7, 1, 0, shuffle: false, classWeight: classes);
        That(model.TrainOnBatch(x, labels)["loss"] > 0);
        model.GetWeights().Zip(expected).ToList().ForEach(pair => Close(pair.First, pair.Second));
    }

    [Case]
    public static void ViewsAreBorrowedInTheirOwnOrder()
    {
        using Sequential model = Small();
        NDArray view = Noise(4, 200).Transpose()[new Slice(step: -2)];
        Equal(model.Predict(view), model.Predict(view.Copy()));
        Equal(model.Predict(view[..0]).Shape, (0, 2));

        NDArray large = Noise(4, 70_000).Transpose();
        Close(model.Predict(large, batchSize: 10_000)[^50..], model.Predict(large[^50..]));
        History history = model.Fit(large, large[.., ..2].Cast("float64"), 10_000, verbose: 0, validationSplit: 0.5, sampleWeight: NDArray.Full(70_000, 1f));
        Close(history["val_loss"][0], model.Evaluate(large[35_000..], large[35_000.., ..2], 10_000, verbose: 0)["loss"]);
    }

    [Case]
    public static void SeveralInputsGoByPositionOrName()
    {
        Tensor left = Layers.Input(2, name: "left"), right = Layers.Input(2, name: "right");
        using Model model = new([left, right], [Layers.Add().Apply(left, right)]);
        using Model difference = new([right, left], [left - right]);
        NDArray a = NDArray.From(new float[,] { { 1, 2 } }), b = NDArray.From(new float[,] { { 10, 20 } });
        Dictionary<string, NDArray> named = new() { ["left"] = a, ["right"] = b };
        That(model.Predict([a, b]).Equals(new float[,] { { 11, 22 } }));
        That(model.Predict(named).Equals(new float[,] { { 11, 22 } }));
        That(difference.Predict(named).Equals(new float[,] { { -9, -18 } }));
        Close(difference.Apply(new Dictionary<string, Tensor> { ["left"] = a, ["right"] = b }), [-9, -18]);
        Throws<ArgumentException>(() => model.Predict(new Dictionary<string, NDArray> { ["left"] = a }), "'right' is missing");
        Throws<ArgumentException>(() => model.Predict(a), "Missing: ['right']");
    }

    [Case]
    public static void SeveralOutputsEachHaveALossAndAWeight()
    {
        Tensor input = Layers.Input(4);
        using Model model = new([input], [Layers.Dense(1, name: "price").Apply(input), Layers.Dense(3, name: "kind").Apply(input)]);
        NDArray x = Noise(5, 4), price = Noise(5, 1), kind = Noise(5, 3);
        Predictions outputs = model.PredictAll(x);
        That(outputs[0].Shape == (5, 1) && outputs["kind"].Shape == (5, 3));
        Throws<InvalidOperationException>(() => model.Predict(x), "2 outputs", "PredictAll");

        model.Compile(Optimizers.SGD(0), ["mse", Losses.MeanAbsoluteError()], lossWeights: [1, 0.25]);
        History inOrder = model.Fit(x, [price, kind], verbose: 0);
        Close(inOrder["loss"][0], inOrder["price_loss"][0] + (0.25 * inOrder["kind_loss"][0]));

        model.Compile(
            Optimizers.SGD(0),
            new Dictionary<string, Loss> { ["kind"] = "mae", ["price"] = "mse" },
            new Dictionary<string, double> { ["kind"] = 0.25, ["price"] = 1 },
            new Dictionary<string, Metric[]> { ["kind"] = ["mae"] });
        History byName = model.Fit(x, new Dictionary<string, NDArray> { ["kind"] = kind, ["price"] = price }, verbose: 0);
        Close(byName["loss"][0], inOrder["loss"][0]);
        Close(byName["kind_mae"][0], inOrder["kind_loss"][0]);
    }

    [Case]
    public static void AFrozenLayerStaysUntilItIsThawed()
    {
        using Sequential trunk = Small();
        Tensor features = trunk.GetLayer("hidden").Output;
        using Model model = new(trunk.Inputs[0], Layers.Dense(1).Apply(features));
        Layer hidden = model.GetLayer("hidden");
        NDArray before = hidden.GetWeights()[0];
        foreach (bool trainable in (bool[])[false, true])
        {
            hidden.Trainable = trainable;
            model.Compile("adam", "mse");
            model.Fit(Noise(8, 4), Noise(8, 1), verbose: 0);
            Equal(model.TrainableWeights.Count, trainable ? 4 : 2);
            Equal(hidden.GetWeights()[0] != before, trainable);
        }
    }

    [Case]
    public static void WeightsAreCopiedAndSetAllOrNothing()
    {
        using Sequential model = Small();
        NDArray[] weights = model.GetWeights();
        weights[0].Fill(1);
        That(model.GetWeights()[0] != weights[0]);
        Throws<ArgumentException>(() => model.SetWeights([.. weights[..3], Vector(1, 2, 3)]), "head/bias", "(2,)", "(3,)");
        That(model.GetWeights()[0] != weights[0]);
        model.SetWeights(weights);
        weights[0].Fill(2);
        Equal(model.Weights[0].ToNDArray(), NDArray.Full((4, 8), 1f));

        string path = Scratch("small.weights.h5");
        model.SaveWeights(path);
        using Model twin = model.Clone();
        twin.LoadWeights(path);
        Same(twin.GetWeights(), model.GetWeights());
    }

    [Case]
    public static void DescribesItself()
    {
        using Sequential model = new("named");
        model.Add(Layers.Input([null, 4], dtype: DType.Float32));
        model.Add(Layers.LSTM(3, name: "memory"));
        model.Add(Layers.Dropout(0.5));
        model.Pop();
        using StringWriter sink = new();
        KerasRuntime.Output = sink;
        string summary = model.Summary();
        KerasRuntime.Output = Console.Out;
        That(summary.Contains("memory (LSTM)") && summary.Contains("(None, 3)") && sink.ToString().Contains(summary));
        Equal(model.CountParams(), 96);
        That(model.GetLayers() is [RNN { Name: "memory" }]);
        Equal(model.Inputs[0].Shape, [null, null, 4]);
        Equal((string?)JsonNode.Parse(model.ToJson())!["config"]!["name"], "named");
    }

    [Case]
    public static async Task ASeedReproducesARunAcrossThreads()
    {
        static async Task<NDArray> Run(int seed)
        {
            Utils.SetRandomSeed(seed);
            using Sequential model = await Task.Run(() => new Sequential(Layers.Input(4), Layers.Dropout(0.5), Layers.Dense(2)));
            model.Compile("adam", "mse");
            await model.FitAsync(Noise(40, 4), Noise(40, 2), batchSize: 8, epochs: 2, verbose: 0);
            return await Task.Run(() => (model.Weights[0] + Ops.Random.Normal((4, 2)) + Ops.Random.Normal((4, 2))).ToNDArray());
        }

        Equal(await Run(7), await Run(7));
        That(await Run(7) != await Run(8));
    }

    [Case]
    public static async Task ThePolicyAndLayerNamesHoldOnEveryThread()
    {
        MixedPrecision.SetGlobalPolicy("mixed_bfloat16");
        Layer[] layers = await Task.WhenAll(Enumerable.Range(0, 4).Select(_ => Task.Factory.StartNew(() => Layers.Dense(2), TaskCreationOptions.LongRunning)));
        MixedPrecision.SetGlobalPolicy(DType.Float32);
        That(layers.All(layer => layer.ComputeDType == DType.BFloat16));
        Equal(layers.Select(layer => layer.Name).Distinct().Count(), 4);
        Equal(layers[0].Apply(Noise(1, 2)).ToNDArray().DType, DType.Float32);
        Equal(await Task.Run(MixedPrecision.GlobalPolicy), "float32");
    }

    [Case]
    public static void TextIsVectorizedAndLayersAdapt()
    {
        TextVectorization given = Layers.TextVectorization(vocabulary: ["red", "fish"], outputSequenceLength: 4);
        That(given.Apply(NDArray.From(["Red cat fish"])).ToNDArray().Equals(new long[,] { { 2, 1, 3, 0 } }));

        TextVectorization learned = Layers.TextVectorization(standardize: null, outputSequenceLength: 2);
        NDArray texts = NDArray.From(["Ünï b", "Ünï 日本", "Ünï b"]);
        learned.Adapt(texts);
        Same(learned.GetVocabulary(), ["", "[UNK]", "Ünï", "b", "日本"]);
        using Sequential model = new(Layers.Input([], dtype: "string"), learned, Layers.Embedding(5, 2), Layers.GlobalAveragePooling1D());
        model.Compile("sgd", "mse");
        model.Fit(texts, Noise(3, 2), verbose: 0, validationSplit: 0.3);
        Close(model.Predict(texts, batchSize: 2), model.Predict(texts));

        Normalization normalization = Layers.Normalization();
        normalization.Adapt(NDArray.From([1f, 3f], 2, 1));
        Close(normalization.Apply(NDArray.From([3f], 1, 1)), [1]);
    }

    [Case]
    public static void RecurrentLayersGiveSequencesAndState()
    {
        NDArray x = Noise(2, 5, 4);
        Tensor input = Layers.Input(5, 4);
        Equal(new Model(input, Layers.LSTM(3).Apply(input)).Predict(x).Shape, (2, 3));
        Equal(Layers.LSTM(3).Apply(x).Shape, (2, 3));
        RNN lstm = Layers.LSTM(3, returnSequences: true, returnState: true);
        Tensor[] all = lstm.ApplyAll(x);
        Same(all.Select(result => result.Shape), [(2, 5, 3), (2, 3), (2, 3)]);
        Throws<InvalidOperationException>(() => lstm.Apply(x), "3 results", "ApplyAll");

        Tensor[] first = lstm.ApplyAll(x[.., ..2]);
        Close(lstm.ApplyAll(x[.., 2..], initialState: first[1..])[1].ToNDArray(), all[1].ToNDArray());
        Equal(Layers.Bidirectional(Layers.GRU(3), mergeMode: null).ApplyAll(x).Length, 2);
        Equal((string?)Layers.LSTM(3, activation: Activation.None).GetConfig()["activation"], "linear");
    }

    [Case]
    public static async Task FitAsyncReportsProgressAndCopiesItsData()
    {
        using Sequential model = Small(), twin = Small();
        NDArray x = Noise(20, 4), y = Noise(20, 2);
        History expected = twin.Fit(x, y, batchSize: 10, epochs: 2, shuffle: false, verbose: 0);
        List<FitProgress> reports = [];
        Task<History> fitting = model.FitAsync(x, y, batchSize: 10, epochs: 2, shuffle: false, verbose: 0, progress: new Inline(reports.Add));
        x.Fill(0);
        Same((await fitting)["loss"], expected["loss"]);
        Same(reports.Select(report => (report.Epoch, report.Batch)), [(0, 0), (0, 1), (0, null), (1, 0), (1, 1), (1, null)]);
        Equal(reports[^1].Logs["loss"], expected["loss"][^1]);

        using (Tensor inputs = Ops.Ones([20, 4]))
        {
            fitting = model.FitAsync(inputs, y, epochs: 5, verbose: 0, validationData: (inputs, y), validationFreq: 3);
        }

        (await fitting).Plot(Scratch("history.svg"));
    }

    [Case]
    public static async Task CancellationStopsWithinABatchAndLeavesTheModelUsable()
    {
        using Sequential model = Small();
        using CancellationTokenSource cancellation = new();
        Inline progress = new(report => (report.Batch == 3 ? cancellation : null)?.Cancel());
        Task fitting = model.FitAsync(Noise(100, 4), Noise(100, 2), 1, 1000, 0, progress: progress, cancellationToken: cancellation.Token);
        await Task.WhenAny(fitting);
        That(fitting.IsCanceled);
        Equal(model.GetOptimizer().Iterations, 4);
        Equal(model.Fit(Noise(100, 4), Noise(100, 2), verbose: 0).Epochs.Count, 1);
    }

    [Case]
    public static void BuiltInCallbacksWork()
    {
        using Sequential model = Small();
        string checkpoint = Scratch("best.keras");
        List<double> rates = [];
        Callback[] callbacks =
        [
            Callbacks.LearningRateScheduler((epoch, rate) => rate / 2),
            Callbacks.LambdaCallback(onEpochEnd: (_, _) => rates.Add(model.GetOptimizer().LearningRate), onTrainBatchEnd: (_, logs) => That(logs["loss"] > 0)),
            Callbacks.EarlyStopping("loss", minDelta: 10, patience: 1),
            Callbacks.ModelCheckpoint(checkpoint),
        ];
        model.Fit(Noise(8, 4), Noise(8, 2), epochs: 9, verbose: 0, callbacks: callbacks);
        Close(NDArray.From(rates.ToArray()), NDArray.From([0.025, 0.0125]));
        Same(Model.Load(checkpoint).GetWeights(), model.GetWeights());
    }

    [Case]
    public static void BadInputIsNamedCauseFirst()
    {
        using Sequential model = Small();
        string shape = Throws<ArgumentException>(() => model.Predict(Noise(3, 5)), "4", "(3, 5)").Message;
        That(!shape.StartsWith("Exception encountered", StringComparison.Ordinal) && !shape.Contains('\u001b'), shape);
        Throws<ArgumentException>(() => model.Fit(Noise(3, 4), Noise(2, 2), verbose: 0), "same number of samples");
        Throws<ArgumentException>(() => model.Fit(Noise(0, 4), Noise(0, 2)), "no examples");
        Throws<ArgumentException>(() => model.Predict(NDArray.Scalar(1f)), "first axis");
        Throws<ArgumentException>(() => model.Predict(NDArray.Full((1, 4), "x")), "string");
        Throws<ArgumentException>(() => model.Fit(Noise(3, 4), Noise(3, 2), batchSize: 0), "batch");
        Throws<ArgumentException>(() => model.Predict(Noise(3, 4), batchSize: -1), "batch");
        Throws<ArgumentException>(() => model.Fit(Noise(3, 4), Noise(3, 2), validationSplit: 1.5), "validation_split");
        Throws<ArgumentException>(() => model.Fit(Noise(3, 4)), "needs the targets");
        Throws<ArgumentException>(() => Layers.Dense(2, activation: "rleu"), "rleu");
        Throws<ArgumentException>(() => Layers.Conv2D(-1, 3), "filters");
        Throws<ArgumentException>(() => Layers.Input(2, dtype: "float33"), "float33");
        Throws<ArgumentException>(() => new Sequential(Layers.Dense(1)).Fit(Noise(3, 4), Noise(3, 1)), "compile");
        Throws<ArgumentNullException>(() => Layers.Conv2D(1, null!), "kernelSize");
        Throws<FileNotFoundException>(() => Model.Load("nowhere.keras"), "nowhere.keras");
        Throws<FileNotFoundException>(() => model.Save("no/such/folder.keras"), "no/such");
        Throws<KerasException>(() => model.Inputs[0].ToNDArray(), "placeholder");

        model.Compile("sgd", Losses.SparseCategoricalCrossentropy(fromLogits: true));
        string label = Throws<ArgumentException>(() => model.Fit(Noise(2, 4), NDArray.From([0, 7]), verbose: 0)).Message;
        That(label.StartsWith("Received a label value of 7", StringComparison.Ordinal), label);
        string sizes = Throws<ArgumentException>(() => _ = Tensor.From(Noise(2, 2)) * Noise(3)).Message;
        That(sizes.StartsWith("Incompatible shapes", StringComparison.Ordinal), sizes);
    }

    [Case]
    public static void AnApplicationTakesWeightsFromALocalFile()
    {
        using Model first = Applications.MobileNet(inputShape: (32, 32, 3), alpha: 0.25, weights: null, classes: 3);
        first.GetLayer("conv_preds").Weights[1].Assign(Vector(1, 2, 3));
        string path = Scratch("mobile.weights.h5");
        first.SaveWeights(path);
        using Model second = Applications.MobileNet(inputShape: (32, 32, 3), alpha: 0.25, weights: path, classes: 3);
        Same(second.GetWeights(), first.GetWeights());
        Tensor images = Applications.PreprocessInput.Mobilenet(NDArray.Full((1, 32, 32, 3), 255f));
        Close(Ops.Max(images), [1]);
        Close(second.Predict(images), Ops.Softmax(NDArray.From([1f, 2f, 3f], 1, 3)).ToNDArray(), 1e-4);
    }

    [Case]
    public static void DataArrivesInTheFormsThatKerasDataSetsHave()
    {
        // The data sets themselves are downloads, checked by hash, so only their result types can be tried.
        const string Reviews = "((np.array([[1, 2], [3]], object), np.array([0, 1])),) * 2";
        var (train, _) = PythonEscape.Evaluate<((NDArray[] X, NDArray Y), (NDArray[], NDArray))>(Reviews);
        That(Utils.PadSequences([.. train.X.Select(words => words.Cast("int32").ToArray<int>())]).Equals(new[,] { { 1, 2 }, { 0, 3 } }));
        That(Utils.ToCategorical(train.Y).Cast("int32").Equals(new[,] { { 1, 0 }, { 0, 1 } }));
        Equal(PythonEscape.Evaluate<IReadOnlyDictionary<string, int>>("{'the': 1}")["the"], 1);
        var (digits, test) = Datasets.LoadDigits();
        That(digits.X.Shape == (1437, 8, 8) && test.Y.Shape == 360 && digits.X.DType == DType.UInt8);
    }

    public sealed class Inline(Action<FitProgress> report) : IProgress<FitProgress>
    {
        public void Report(FitProgress value) => report(value);
    }
}
