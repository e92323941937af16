using System.Runtime.CompilerServices;
using System.Text.Json.Nodes;

internal static class CustomPartCases
{
    private static readonly CustomObjects Known = new()
    {
        { nameof(ReflectPad), config => new ReflectPad((int)config["width"]!) },
        { nameof(Affine), config => new Affine((int)config["units"]!) },
        { nameof(Classifier), _ => new Classifier() },
        { nameof(Positives), _ => new Positives() },
    };

    [Case]
    public static void ALayerPadsFitsSavesAndReloads()
    {
        NDArray row = NDArray.From([1f, 2f, 3f], 1, 3);
        using Sequential model = new(Layers.Input(3), Layers.Dense(3, name: "before"), new ReflectPad(1, "pad"));
        Close(model.GetLayer("pad").Apply(row), [2, 1, 2, 3, 2]);
        Close(GradientCases.Slope(x => new ReflectPad(1).Apply(x), row), [1, 3, 1]);
        NDArray before = model.GetWeights()[0];
        model.Compile("sgd", "mse");
        model.Fit(Noise(8, 3), Noise(8, 5), verbose: 0);
        That(model.GetWeights()[0] != before);

        string path = Scratch("padded.keras");
        model.Save(path);
        Throws<ArgumentException>(() => Model.Load(path), nameof(ReflectPad));
        using Model loaded = Model.Load(path, Known);
        Close(((ReflectPad)loaded.GetLayer("pad")).Apply(row), [2, 1, 2, 3, 2]);
        Equal(loaded.Predict(row), model.Predict(row));
    }

    [Case]
    public static void ASubclassedModelTracksItsFieldsAndResumes()
    {
        NDArray tokens = NDArray.From([1, 2, 0, 3, 0, 0, 4, 4, 1], 3, 3), y = Noise(3, 2);
        using Classifier model = new();
        model.Compile("adam", "mse", metrics: [new Positives()]);
        model.Fit(tokens, y, epochs: 2, verbose: 0);
        Equal(model.TrainableWeights.Count, 1 + 2 + 2 + 2);
        Equal(model.GetLosses().Count, 3);

        string path = Scratch("classifier.keras");
        model.Save(path);
        using Model loaded = Model.Load(path, Known);
        That(loaded is Classifier);
        Equal(loaded.Predict(tokens), model.Predict(tokens));
        History resumed = loaded.Fit(tokens, y, shuffle: false, verbose: 0), continued = model.Fit(tokens, y, shuffle: false, verbose: 0);
        Equal(resumed["positives"][0], continued["positives"][0]);
        Same(loaded.GetWeights(), model.GetWeights());
    }

    [Case]
    public static void ALayerCanHaveSeveralInputsAndOutputsAndSeesTraining()
    {
        Tensor a = Layers.Input(2), b = Layers.Input(2);
        using Model model = new([a, b], new SumAndDifference().ApplyAll([a, b]));
        NDArray one = NDArray.Full((1, 2), 1f), three = NDArray.Full((1, 2), 3f);
        Same(model.PredictAll([three, one]), [NDArray.Full((1, 2), 4f), NDArray.Full((1, 2), 2f)]);
        Close(model.ApplyAll([three, one], training: true)[1], [-2, -2]);
        Throws<InvalidOperationException>(() => new ReflectPad(1).Apply(one, one), "2 inputs", "CallAll");

        Affine affine = new(5);
        affine.EnsureBuilt([[null, 2]]);
        Equal(affine.Weights[0].Shape, (2, 5));
    }

    [Case]
    public static void AModelKeepsALayerThatWasDisposedOrForgotten()
    {
        using Sequential model = Assemble();
        for (int i = 0; i < 3; i++)
        {
            KerasRuntime.Collect();
            GC.WaitForPendingFinalizers();
        }

        Equal(model.Predict(Noise(2, 3)).Shape, (2, 4));
        Layer back = model.GetLayer(1);
        model.Dispose();
        KerasRuntime.Collect();
        That(back is Affine && back.Apply(Noise(1, 2)).Shape == (1, 4));

        [MethodImpl(MethodImplOptions.NoInlining)]
        static Sequential Assemble()
        {
            using Affine disposed = new(2);
            return new(disposed, new Affine(4));
        }
    }

    [Case]
    public static void AForgottenSubclassIsFreedOnBothSides()
    {
        WeakReference forgotten = Forget();
        for (int i = 0; i < 8 && forgotten.IsAlive; i++)
        {
            KerasRuntime.Collect();
            GC.WaitForPendingFinalizers();
        }

        That(!forgotten.IsAlive);

        [MethodImpl(MethodImplOptions.NoInlining)]
        static WeakReference Forget()
        {
            Classifier model = new();
            model.Predict(NDArray.From([1, 2], 1, 2));
            return new(model, trackResurrection: true);
        }
    }

    [Case]
    public static void ALossTrainsAsTheBuiltInOneDoesAndLoadsByName()
    {
        Loss absolute = Loss.From((yTrue, yPred) => Ops.Mean(Ops.Abs(yTrue - yPred), axis: -1), "absolute");
        Close(absolute.Apply(Vector(1, 2), Vector(2, 4)), [1.5]);
        using Sequential model = ModelCases.Small(absolute), builtIn = ModelCases.Small("mae");
        NDArray x = Noise(16, 4), y = Noise(16, 2);
        Close(model.Fit(x, y, 4, 2, 0, shuffle: false)["loss"][^1], builtIn.Fit(x, y, 4, 2, 0, shuffle: false)["loss"][^1]);
        Close(model.GetWeights()[0], builtIn.GetWeights()[0]);

        string path = Scratch("custom.keras");
        model.Save(path);
        using Model resumed = Model.Load(path, new CustomObjects { { "absolute", absolute } }), plain = Model.Load(path, compile: false);
        Equal(plain.Predict(x), model.Predict(x));
        Equal(resumed.Predict(x), model.Predict(x));
        Close(resumed.Fit(x, y, verbose: 0)["loss"][0], model.Fit(x, y, verbose: 0)["loss"][0]);
    }

    [Case]
    public static void EveryKindOfDelegateWorksAndReloads()
    {
        Activation negatives = Activation.From(x => Ops.Minimum(x, 0), "negatives");
        Close(Layers.Activation(negatives).Apply(Vector(-2, 3)), [-2, 0]);
        Close(GradientCases.Slope(negatives.Apply, Vector(-2, 3)), [1, 0]);

        Initializer minusOne = Initializer.From(shape => NDArray.Full(shape, -1f), "minus_one");
        Regularizer total = Regularizer.From(w => Ops.Sum(w), "total");
        Constraint floor = Constraint.From(w => Ops.Maximum(w, -1.25), "floor");
        Schedule halving = Schedule.From(step => Ops.Power(0.5, step), "halving");
        Metric top = Metric.From((_, yPred) => Ops.Max(yPred, axis: -1), "top");
        using Sequential model = new(Layers.Input(1), Layers.Dense(1, negatives, useBias: false, minusOne, kernelRegularizer: total, kernelConstraint: floor));
        model.Compile(Optimizers.SGD(halving), "mse", metrics: [top]);
        NDArray x = NDArray.Full((1, 1), 2f), y = NDArray.Full((1, 1), -2f);
        History history = model.Fit(x, y, verbose: 0);
        That(history["loss"][0] == -1 && history["top"][0] == -2);
        Close(model.Weights[0], [-1.25]);

        string path = Scratch("delegates.keras");
        model.Save(path);
        CustomObjects parts = new() { { "negatives", negatives }, { "minus_one", minusOne }, { "total", total }, { "floor", floor }, { "halving", halving }, { "top", top } };
        using Model loaded = Model.Load(path, parts);
        Equal(loaded.GetOptimizer().LearningRate, 0.5);
        Same(loaded.Evaluate(x, y, verbose: 0), model.Evaluate(x, y, verbose: 0));
        Equal(halving.Apply(3), 0.125);
    }

    [Case]
    public static void MetricsKeepStateOutsideFit()
    {
        Metric mine = new Positives(), named = "mae", mean = Metrics.Mean();
        foreach (float value in (float[])[1, 3])
        {
            mine.UpdateState(Vector(0, 0), Vector(value, -1));
            named.UpdateState(Vector(0), Vector(value));
            mean.UpdateState(value);
        }

        Close(Ops.Stack([mine.Result(), named.Result(), mean.Result()]), [2, 2, 2]);
        mine.ResetState();
        Close(mine.Result(), [0]);

        using Sequential model = ModelCases.Small();
        model.Compile("sgd", "mse", metrics: [Metrics.F1Score()]);
        Same(model.Evaluate(Noise(2, 4), NDArray.From([1f, 0f, 0f, 1f], 2, 2), verbose: 0).Keys.Order(), ["f1_score_0", "f1_score_1", "loss"]);
    }

    [Case]
    public static void ACallbackSeesEachEpochAndCanStopOrThrow()
    {
        using Sequential model = ModelCases.Small();
        List<double> losses = [];
        History history = model.Fit(Noise(8, 4), Noise(8, 2), epochs: 3, verbose: 0, callbacks: [new AtEpochEnd((_, logs) => losses.Add(logs["loss"]))]);
        That(losses.Count == 3 && losses.SequenceEqual(history["loss"]));

        Equal(model.Fit(Noise(8, 4), Noise(8, 2), epochs: 3, verbose: 0, callbacks: [new AtEpochEnd((own, _) => own.StopTraining = true)]).Epochs.Count, 1);
        TimeoutException mine = new();
        That(ReferenceEquals(mine, Throws<TimeoutException>(() => model.Fit(Noise(8, 4), Noise(8, 2), verbose: 0, callbacks: [new AtEpochEnd((_, _) => throw mine)]))));
        That(ReferenceEquals(mine, Throws<TimeoutException>(() => new Sequential(Layers.Lambda(_ => throw mine)).Predict(Noise(100, 1)))));
        That(ReferenceEquals(mine, Throws<TimeoutException>(() => Layers.Lambda(_ => throw mine).Apply(Layers.Input(1)))));
    }

    [Case]
    public static void AModelsOwnTrainStepIsUsed()
    {
        NDArray x = Noise(8, 4), y = Noise(8, 2);
        using Sequential reference = ModelCases.Small(optimizer: Optimizers.SGD(0.1)), parts = ModelCases.Small();
        using DoubledSteps model = new(parts.Inputs[0], parts.Outputs[0]);
        model.Compile(Optimizers.SGD(0.05), "mse", metrics: ["mae"]);
        Close(model.Fit(x, y, epochs: 2, verbose: 0)["mae"][1], reference.Fit(x, y, epochs: 2, verbose: 0)["mae"][1]);
        Close(model.GetWeights()[0], reference.GetWeights()[0]);
    }

    public sealed class AtEpochEnd(Action<Model, Logs> action) : Callback
    {
        public override void OnEpochEnd(int epoch, Logs logs) => action(Model, logs);
    }

    private sealed class ReflectPad(int width, string? name = null) : Layer(name)
    {
        public override JsonObject GetConfig()
        {
            JsonObject config = base.GetConfig();
            config["width"] = width;
            return config;
        }

        protected override Tensor Call(Tensor input, bool training) => Ops.Pad(input, [(0, 0), (width, width)], mode: "reflect");
    }

    private sealed class Affine(int units) : Layer
    {
        private Variable? kernel;
        private Variable? bias;

        public override JsonObject GetConfig()
        {
            JsonObject config = base.GetConfig();
            config["units"] = units;
            return config;
        }

        protected override void Build(Shape inputShape)
        {
            kernel = AddWeight((inputShape[^1], units), regularizer: "l2", name: "kernel");
            bias = AddWeight(units, "zeros", name: "bias");
        }

        protected override Tensor Call(Tensor input, bool training) => Ops.Matmul(input, kernel!) + bias!;
    }

    private sealed class Classifier : Model
    {
        private readonly Layer embedding = Layers.Embedding(5, 3, maskZero: true);
        private readonly List<Layer> stack = [Layers.GlobalAveragePooling1D(), new Affine(4), Layers.Dense(3)];

        private Layer? Head { get; set; }

        protected override void Build(Shape inputShape) => Head = new Affine(2);

        protected override Tensor Call(Tensor input, bool training)
        {
            Tensor embedded = embedding.Apply(input);
            That(embedded.Mask is not null);
            Tensor output = Head!.Apply(stack.Aggregate(embedded, (x, layer) => layer.Apply(x)));
            AddLoss(0.01 * Ops.Mean(Ops.Square(output)));
            return output;
        }
    }

    private sealed class SumAndDifference : Layer
    {
        protected override IReadOnlyList<Tensor> CallAll(IReadOnlyList<Tensor> inputs, bool training) =>
            [inputs[0] + inputs[1], training ? inputs[1] - inputs[0] : inputs[0] - inputs[1]];
    }

    private sealed class Positives : Metric
    {
        private readonly Variable count;

        public Positives()
            : base("positives") => count = AddVariable("count");

        public override void UpdateState(Tensor yTrue, Tensor yPred, Tensor? sampleWeight = null) => count.AssignAdd(Ops.Sum(Ops.Cast(yPred > 0, "float32")));

        public override Tensor Result() => count;
    }

    private sealed class DoubledSteps(Tensor input, Tensor output) : Model(input, output)
    {
        protected override IReadOnlyDictionary<string, Tensor> TrainStep(Batch batch)
        {
            using GradientTape tape = new();
            Tensor predictions = Apply(batch.X, training: true), loss = ComputeLoss(batch, predictions);
            GetOptimizer().Apply(tape.Gradient(2 * loss, TrainableWeights), TrainableWeights);
            return ComputeMetrics(batch, loss, predictions);
        }
    }
}
