using System.Text.Json.Nodes;
using static Parts;

/// <summary>Models with their own steps, loss and output names.</summary>
internal static class StepCases
{
    private static readonly NDArray X = Noise(8, 4), Y = Noise(8, 2);

    [Case]
    public static void ADistillerValidatesByItsOwnLossAndResumes()
    {
        using Distiller model = new();
        model.Compile("adam", "mse", metrics: ["mae"]);
        History history = model.Fit(X, Y, verbose: 0, validationSplit: 0.5);
        Tensor held = X[4..], answers = model.Apply(held);
        Tensor right = Ops.Mean(Ops.Square(answers - Y[4..])) + Ops.Mean(Ops.Abs(answers - model.Teacher.Apply(held)));
        Close(right, [history["val_loss"][0]]);
        Same(model.Occasions.Order(), [false, true]);
        That(Resumes(model, new() { { nameof(Distiller), _ => new Distiller() } }, X, Y) is Distiller);
    }

    [Case]
    public static void AModelWithoutCallHasItsOwnStepsAndResumes()
    {
        using Halves model = new();
        model.Compile("adam");
        History history = model.Fit(X, verbose: 0, validationData: X[..3]);
        Close(model.Error(X[..3]), [history["val_loss"][0]]);
        Same(model.PredictAll(X, batchSize: 3).Select(output => output.Shape), [(8, 2), (8, 4)]);
        using Model loaded = Resumes(model, new() { { nameof(Halves), _ => new Halves() } }, X);
        Close(loaded.Evaluate(X[..5], batchSize: 2, verbose: 0)["loss"], model.Error(X[..5]).Item<float>());
    }

    [Slow]
    public static void AModelWithoutCallTakesWeightsAndBackups()
    {
        using Halves model = new(hasInputs: true), fresh = new(hasInputs: true);
        model.Compile("sgd");
        model.Fit(X, verbose: 0, callbacks: [Callbacks.BackupAndRestore(Scratch("backup"))]);
        string path = Scratch("halves.weights.h5");
        model.SaveWeights(path);
        fresh.LoadWeights(path);
        Same(fresh.GetWeights(), model.GetWeights());
        Equal(fresh.CountParams(), 10 + 12);
        Resumes(model, new() { { nameof(Halves), _ => new Halves(hasInputs: true) } }, X).Dispose();
    }

    [Slow]
    public static void AFunctionalOrSequentialModelKeepsItsClassThroughAFile()
    {
        using Sequential layers = new(Layers.Input(4), Layers.Dense(3), Layers.Dense(2));
        CustomObjects known = new()
        {
            { nameof(Scaled), (config, plain) => new Scaled(plain.Inputs[0], plain.Outputs[0], (double)config["scale"]!) },
            { nameof(Signs), (_, plain) => new Signs(plain.Inputs[0], plain.GetLayers()) },
        };
        foreach (Model model in (Model[])[new Scaled(layers.Inputs[0], layers.Outputs[0], 3), new Signs(Layers.Input(4), [Layers.Dense(2)])])
        {
            model.Compile("adam", "mse");
            model.TrainOnBatch(X, Y);
            using Model loaded = Resumes(model, known, X, Y);
            Equal((loaded.GetType(), loaded.Name), (model.GetType(), model.Name));
            Equal(loaded.Predict(X), model.Predict(X));
            Warns(() => Equal(Reloaded(model).Predict(X), model.Apply(X).ToNDArray()), model.GetType().Name, "without that class's own steps");
        }

        using Signs signs = new(Layers.Input(4), [Layers.Dense(2)]);
        That(signs.Predict(X).ToArray<float>().All(value => Math.Abs(value) == 1));
    }

    /// <summary>For test_parts.py, which opens it in stock Keras.</summary>
    public static void SaveASumWithItsOwnStep() => new Signs(Layers.Input(4), [Layers.Dense(1, kernelInitializer: "ones")]).Save("sum.keras");

    [Slow]
    public static void OutputsHaveTheirNamesInLossesLogsPredictionsAndExports()
    {
        Tensor input = Layers.Input(4);
        Dictionary<string, Tensor> heads = new() { ["width"] = Layers.Dense(2).Apply(input), ["age"] = Layers.Dense(1, name: "age").Apply(input) };
        Dictionary<string, NDArray> y = new() { ["age"] = Noise(8, 1), ["width"] = Y };
        CustomObjects known = new() { { nameof(TwoHeads), _ => new TwoHeads() } };
        foreach (Model model in (Model[])[new(input, heads), new TwoHeads()])
        {
            Same(model.OutputNames, ["width", "age"]);
            model.Compile(
                "adam",
                new Dictionary<string, Loss> { ["age"] = "mae", ["width"] = "mse" },
                new Dictionary<string, double> { ["age"] = 3, ["width"] = 1 },
                new Dictionary<string, Metric[]> { ["age"] = ["mse"] });
            model.Fit(X, y, verbose: 0);
            using Model loaded = Resumes(model, known, X, y);
            using Predictor served = Reloaded(model, known).ToPredictor();
            Predictions answers = loaded.PredictAll(X);
            Logs logs = loaded.Evaluate(X, y, verbose: 0);
            Same(answers.Names, ["width", "age"]);
            Close(Ops.Mean(Ops.Abs((Tensor)answers["age"] - y["age"])), [logs["age_loss"]]);
            Close(Ops.Mean(Ops.Square((Tensor)answers["age"] - y["age"])), [logs["age_mse"]]);
            Close(logs["loss"], logs["width_loss"] + (3 * logs["age_loss"]));
            Close(served.PredictAll(X)["age"], answers["age"]);
        }

        Equal(Reloaded(new TwoHeads(), known).Built, false);
        Throws<ArgumentException>(() => new TwoHeads().Fit(X, new Dictionary<string, NDArray> { ["height"] = Y }), "no output 'height'");
        Throws<ArgumentException>(() => _ = new TwoHeads("age"), "a name of its own");
    }

    /// <summary>Its loss uses a layer that <c>Call</c> does not.</summary>
    private sealed class Distiller : Model
    {
        private readonly Layer student = Layers.Dense(2);

        public Layer Teacher { get; } = Layers.Dense(2, trainable: false);

        public HashSet<bool> Occasions { get; } = [];

        protected override Tensor Call(Tensor input, bool training) => student.Apply(input);

        protected override Tensor ComputeLoss(Batch batch, params IReadOnlyList<Tensor> predictions)
        {
            Occasions.Add(batch.Training);
            return base.ComputeLoss(batch, predictions) + Ops.Mean(Ops.Abs(predictions[0] - Teacher.Apply(batch.X[0])));
        }
    }

    /// <summary>Trains only its decoder, with the compiled optimizer.</summary>
    private sealed class Halves(bool hasInputs = false) : Model
    {
        private readonly Layer encoder = hasInputs ? new Sequential(Layers.Input(4), Layers.Dense(2)) : Layers.Dense(2);
        private readonly Layer decoder = hasInputs ? new Sequential(Layers.Input(2), Layers.Dense(4)) : Layers.Dense(4);

        public Tensor Error(Tensor x) => Ops.Mean(Ops.Square(decoder.Apply(encoder.Apply(x)) - x));

        protected override IReadOnlyDictionary<string, Tensor> TrainStep(Batch batch)
        {
            using GradientTape tape = new();
            Tensor loss = Error(batch.X[0]);
            GetOptimizer().Apply(tape.Gradient(loss, decoder.TrainableWeights), decoder.TrainableWeights);
            return ComputeMetrics(batch, loss);
        }

        protected override IReadOnlyDictionary<string, Tensor> TestStep(Batch batch) => ComputeMetrics(batch, Error(batch.X[0]));

        protected override IReadOnlyList<Tensor> PredictStep(Batch batch) => [encoder.Apply(batch.X[0]), batch.X[0]];
    }

    private sealed class Scaled(Tensor input, Tensor output, double scale) : Model(input, output)
    {
        public override JsonObject GetConfig() => base.GetConfig().With("scale", scale);

        protected override Tensor ComputeLoss(Batch batch, params IReadOnlyList<Tensor> predictions) => scale * base.ComputeLoss(batch, predictions);

        protected override IReadOnlyDictionary<string, Tensor> TestStep(Batch batch) => base.TestStep(batch);
    }

    private sealed class Signs(Tensor input, IEnumerable<Layer> layers) : Sequential(input, layers)
    {
        protected override IReadOnlyList<Tensor> PredictStep(Batch batch) => [Ops.Sign(base.PredictStep(batch)[0])];
    }

    private sealed class TwoHeads : Model
    {
        private readonly Layer width = Layers.Dense(2), age = Layers.Dense(1);

        public TwoHeads(string first = "width") => OutputNames = [first, "age"];

        protected override IReadOnlyList<Tensor> CallAll(IReadOnlyList<Tensor> inputs, bool training) => [width.Apply(inputs[0]), age.Apply(inputs[0])];
    }
}
