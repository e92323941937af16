/// <summary>Wherever a C# class keeps a part, it is trained and saved, or an error names it.</summary>
internal static class HeldPartCases
{
    private static readonly NDArray X = Noise(8, 2);

    [Case]
    public static void APartIsTrainedAndSavedWhereverAFieldLeadsToIt()
    {
        Func<Layer>[] keepers =
        [
            () => Keep(new Boxed(Layers.Dense(2)), (kept, x) => kept.Inner.Apply(x)),
            () => Keep(new Helper(), (kept, x) => kept.Apply(x)),
            () => Keep((1, new[] { new { Boxed = new Boxed(Layers.Dense(2)) } }), (kept, x) => kept.Item2[0].Boxed.Inner.Apply(x)),
            () => Keep(new Dictionary<string, HashSet<Boxed>> { ["a/b ü"] = [new(Layers.Dense(2))] }, (kept, x) => kept["a/b ü"].Single().Inner.Apply(x)),
            () => Keep(new Variable(Vector(1, 2)), (kept, x) => kept * x),
        ];
        foreach ((int kind, Func<Layer> keeper) in keepers.Index())
        {
            using Sequential model = new(Layers.Input(2), keeper());
            NDArray before = model.Predict(X);
            model.Compile("adam", "mse");
            model.Fit(X, -Tensor.From(X), verbose: 0);
            That(model.Predict(X) != before, $"kind {kind} trains");

            string path = Scratch("kept.keras");
            model.Save(path);
            using Model loaded = Model.Load(path, new() { { "Keeper", _ => keeper() } });
            loaded.TrainOnBatch(X, X);
            model.TrainOnBatch(X, X);
            Equal(loaded.Predict(X), model.Predict(X), $"kind {kind}");
        }
    }

    [Case]
    public static void ACloneMakesItsOwnPartsThroughTheFactory()
    {
        static Layer Make() => Keep(new Helper(), (kept, x) => kept.Apply(x));
        using Sequential model = new(Layers.Input(2), Make());
        Throws<ArgumentException>(() => model.Clone(), "factory for Keeper");
        using Model clone = model.Clone(new() { { "Keeper", _ => Make() } });
        That(clone.Predict(X) != model.Predict(X));
        clone.SetWeights(model.GetWeights());
        Equal(clone.Predict(X), model.Predict(X));
    }

    [Case]
    public static void SeedsAndMetricsInAHelperAreParts()
    {
        static Layer Noisy() => Keep(
            new { Seeds = Ops.Random.SeedGenerator(1), Mean = Metrics.Mean(name: "noise") },
            (kept, x) =>
            {
                Tensor noise = Ops.Random.Uniform(2, seed: kept.Seeds);
                kept.Mean.UpdateState(noise);
                return x + noise;
            });
        using Sequential model = new(Layers.Input(2), Noisy());
        model.Compile("sgd", "mse");
        That(model.Evaluate(X, X, verbose: 0)["noise"] > 0);
        string path = Scratch("noisy.keras");
        model.Save(path);
        using Model loaded = Model.Load(path, new() { { "Keeper", _ => Noisy() } });
        Equal(loaded.Predict(X), model.Predict(X));
    }

    [Case]
    public static void AHelperMayPointBackAtTheModelAndFreezingReachesIt()
    {
        Helper helper = new();
        Layer first = Keep(helper, (kept, x) => kept.Apply(x)), second = Keep(helper, (kept, x) => kept.Apply(x));
        first.Trainable = false;
        using Sequential model = new(first, second);
        helper.Around = [model, first, second, helper];
        model.Predict(X);
        That(model.Weights.Count == 2 && model.TrainableWeights.Count == 0);
        model.Save(Scratch("cyclic.keras"));
    }

    [Case]
    public static void APartInAClosureIsAnErrorThatNamesIt()
    {
        Layer frozen = Layers.Dense(2, name: "hidden", trainable: false);
        SeedGenerator seeds = Ops.Random.SeedGenerator(1, "hidden");
        Metric mean = Metrics.Mean(name: "hidden");
        Func<Tensor, Tensor>[] closures =
        [
            x => frozen.Apply(x),
            x => x + Ops.Random.Uniform(2, seed: seeds),
            x =>
            {
                mean.UpdateState(x);
                return x;
            },
        ];
        foreach (Func<Tensor, Tensor> closure in closures)
        {
            using Sequential model = new(Layers.Input(2), Keep(closure, (kept, x) => kept(x)));
            Throws<ArgumentException>(() => model.Save(Scratch("closure.keras")), "'hidden'", "closure");
            model.SaveWeights(Scratch("closure.weights.h5"));
        }

        Layer trainable = Layers.Dense(2, name: "hidden");
        foreach (Layer hider in (Layer[])[Keep(0, (_, x) => trainable.Apply(x)), Layers.Lambda(x => trainable.Apply(x))])
        {
            using Sequential model = new(Layers.Input(2), Layers.Dense(2), hider);
            model.Compile("sgd", "mse");
            Throws<ArgumentException>(() => model.Fit(X, X, verbose: 0), "hidden");
            Throws<ArgumentException>(() => model.SaveWeights(Scratch("closure.weights.h5")), "hidden");
        }

        using Sequential tied = new(Layers.Input(2), Keep(closures[0], (kept, x) => kept(x)), frozen);
        tied.Save(Scratch("tied.keras"));

        Optimizer outside = Optimizers.Adam(name: "hidden");
        using Stepper stepper = new(() => outside);
        stepper.Compile();
        stepper.TrainOnBatch(X);
        Throws<ArgumentException>(() => stepper.Save(Scratch("stepper.keras")), "Adam 'hidden'");
    }

    [Case]
    public static void AnOptimizerInAFieldResumes()
    {
        using Stepper model = new(), fresh = new();
        model.Compile();
        model.Fit(X, epochs: 2, verbose: 0);
        string whole = Scratch("stepper.keras"), weights = Scratch("stepper.weights.h5");
        model.Save(whole);
        model.SaveWeights(weights);
        using Model loaded = Model.Load(whole, new() { { nameof(Stepper), _ => new Stepper() } });
        fresh.Compile();
        fresh.EnsureBuilt([[null, 2]]);
        fresh.LoadWeights(weights);
        model.TrainOnBatch(X);
        foreach (Stepper resumed in (Stepper[])[(Stepper)loaded, fresh])
        {
            Equal(resumed.Own.Iterations, 2);
            resumed.TrainOnBatch(X);
            Same(resumed.GetWeights(), model.GetWeights());
            Equal(resumed.GetLayers().Count, 2);
        }
    }

    [Case]
    public static void AnOptimizerThatIsAlsoCompiledResumes()
    {
        using Stepper model = new();
        model.Compile(model.Own);
        model.TrainOnBatch(X);
        string path = Scratch("stepper.keras");
        model.Save(path);
        using Stepper loaded = (Stepper)Model.Load(path, new() { { nameof(Stepper), _ => new Stepper() } });
        Same(loaded.Own.Variables.Select(state => state.ToNDArray()), model.Own.Variables.Select(state => state.ToNDArray()));
    }

    [Case]
    public static void AModelThatIsNeverCalledHoldsItsNetworks()
    {
        using Rivals model = new();
        model.Compile();
        model.Fit(X, verbose: 0);
        string path = Scratch("rivals.keras");
        model.Save(path);
        using Model loaded = Model.Load(path, new() { { nameof(Rivals), _ => new Rivals() } });
        Equal(loaded.TrainOnBatch(X)["size"], model.TrainOnBatch(X)["size"]);
        Same(loaded.GetWeights(), model.GetWeights());
        Equal(model.Weights.Count, 4);
    }

    public static Layer Keep<T>(T kept, Func<T, Tensor, Tensor> call) => new Keeper(kept!, (inner, x) => call((T)inner, x));

    public sealed record Boxed(Layer Inner);

    private sealed class Helper
    {
        private readonly Layer dense = Layers.Dense(2);

        public object[] Around { get; set; } = [];

        public Tensor Apply(Tensor input) => dense.Apply(input);
    }

    private sealed class Keeper(object kept, Func<object, Tensor, Tensor> call) : Layer
    {
        protected override Tensor Call(Tensor input, bool training) => call(kept, input);
    }

    private sealed record Player(Model Network, Optimizer Optimizer);

    private sealed class Rivals : Model
    {
        private readonly Player[] players = [.. Enumerable.Range(0, 2).Select(_ => new Player(new Sequential(Layers.Input(2), Layers.Dense(2)), "adam"))];

        protected override IReadOnlyDictionary<string, Tensor> TrainStep(Batch batch)
        {
            Tensor loss = 0;
            foreach ((Model network, Optimizer optimizer) in players)
            {
                using GradientTape tape = new();
                loss = Ops.Mean(Ops.Square(network.Apply(batch.X[0])));
                optimizer.Apply(tape.Gradient(loss, network.TrainableWeights), network.TrainableWeights);
            }

            return new Dictionary<string, Tensor> { ["size"] = loss };
        }
    }

    /// <summary>Trains its second layer alone, with an optimizer of its own.</summary>
    private sealed class Stepper(Func<Optimizer>? outside = null) : Model
    {
        private readonly Layer first = Layers.Dense(3), second = Layers.Dense(2);

        public Optimizer Own { get; } = Optimizers.Adam(0.1);

        protected override Tensor Call(Tensor input, bool training) => second.Apply(first.Apply(input));

        protected override IReadOnlyDictionary<string, Tensor> TrainStep(Batch batch)
        {
            using GradientTape tape = new();
            Tensor loss = Ops.Mean(Ops.Square(Apply(batch.X[0])));
            (outside?.Invoke() ?? Own).Apply(tape.Gradient(loss, second.TrainableWeights), second.TrainableWeights);
            return new Dictionary<string, Tensor> { ["size"] = loss };
        }
    }
}
