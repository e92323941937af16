using System.Runtime.CompilerServices;
using static Parts;

/// <summary>Cells, optimizers, losses, schedules and gradients that are written in C#.</summary>
internal static class PartClassCases
{
    private static readonly NDArray X = Noise(8, 4), Y = Noise(8, 2), Series = Noise(8, 3, 2);

    [Case]
    public static void AnOptimizerALossAndAScheduleResumeWithTheirBaseSettings()
    {
        using Sequential model = Compiled();
        KerasRuntime.Collect();
        GC.WaitForPendingFinalizers();
        KerasRuntime.Collect();
        model.Fit(X, Y, batchSize: 4, verbose: 0);
        using Model loaded = Resumes(model, Known, X, Y);
        That(loaded.GetOptimizer() is Lion { Iterations: 3 });
        Close(loaded.GetOptimizer().LearningRate, 0.04);
        Warns(() => Reloaded(model).Dispose(), nameof(Lion));

        [MethodImpl(MethodImplOptions.NoInlining)]
        static Sequential Compiled() => ModelCases.Small(new Quantile(0.9, reduction: "sum"), new Lion(new Warmup(10), 0.8, clipnorm: 0.1));
    }

    [Slow]
    public static void AnOptimizerResumesFromHdf5AndUnderLossScalingAndTakesEmbeddings()
    {
        NDArray tokens = NDArray.From([1, 1, 2, 0, 1, 2, 2, 1], 8, 1);
        foreach ((Optimizer optimizer, string file) in ((Optimizer, string)[])[(new Lion(new Warmup(10), 0.8), "m.h5"), (Optimizers.LossScaleOptimizer(new Lion(0.1, 0.8)), "m.keras")])
        {
            using Sequential model = new(Layers.Input(1, DType.Int32), Layers.Embedding(4, 2), Layers.Flatten());
            model.Compile(optimizer, new Quantile(0.9));
            NDArray before = model.GetWeights()[0];
            model.TrainOnBatch(tokens, Y);
            That(model.GetWeights()[0][1] != before[1] && model.GetWeights()[0][3] == before[3]);
            Resumes(model, Known, tokens, Y, file).Dispose();
        }
    }

    [Case]
    public static void ThePartsWorkOutsideAModel()
    {
        Variable weight = new(Vector(1, 2));
        using Lion lion = new(0.5, 0.8);
        lion.Apply([Vector(1, 0)], [weight]);
        Close(weight, [1 - (0.5 * Math.Tanh(1)), 2]);
        Close(lion.Variables[^1], [0.2, 0]);
        Close(new Quantile(0.9).Apply(NDArray.From([1f, 0f], 2, 1), NDArray.Full((2, 1), 0.5f), sampleWeight: Vector(2, 1)), [(0.9 + 0.05) / 2]);
        Close(new Warmup(10).Apply(4), 0.05);
        Same(new MinimalGru(3).ApplyAll([X, Noise(8, 3), Noise(8, 1)]).Select(result => result.Shape), [(8, 4), (8, 3), (8, 1)]);

        Optimizer averaging = Optimizers.SGD(1, useEma: true, emaMomentum: 0.5);
        averaging.Apply([Vector(0, 0)], [weight]);
        averaging.Apply([Vector(0, 2)], [weight]);
        averaging.FinalizeVariableValues([weight]);
        Close(weight[1], [1]);

        Throws<ArgumentException>(() => _ = new Quantile(0.9, "total"), "reduction");
        Throws<ArgumentException>(() => _ = new Growing(0), "width 1 or more");
        Throws<ArgumentException>(() => new MinimalGru(3).Apply(X), "2 state(s)");
        Throws<InvalidOperationException>(() => new Idle().Apply([weight], [weight]), "Idle must override UpdateStep");
        Throws<ArgumentException>(() => Layers.RNN(Layers.Dense(2)), "RecurrentCell");
        Throws<ArgumentException>(() => Layers.RNN(new Growing(1)).Apply(Layers.Input(3, 2)), "Growing.Step must return states");
    }

    [Case]
    public static void ACellTrainsAndResumes()
    {
        using Sequential model = new(Layers.Input([null, 2]), Layers.RNN(new MinimalGru(1)));
        model.Compile("adam", "mse");
        NDArray[] before = model.GetWeights();
        model.TrainOnBatch(Series, Y);
        That(before.Length == 3 && model.GetWeights().Zip(before).All(pair => pair.First != pair.Second));
        Resumes(model, Known, Series, Y).Dispose();
    }

    [Slow]
    public static void ACellStacksRunsBothWaysAndKeepsItsState()
    {
        Throws<ArgumentException>(() => Layers.Bidirectional(Layers.RNN(new MinimalGru(1))), nameof(MinimalGru), "Scope()");
        using IDisposable scope = Known.Scope();
        using Sequential model = new(
            Layers.Bidirectional(Layers.RNN(new MinimalGru(2), returnSequences: true)),
            Layers.RNN(Layers.StackedRNNCells([new MinimalGru(3), Layers.GRUCell(2)])));
        NDArray answers = model.Apply(Series).ToNDArray();
        Equal(model.TrainableWeights.Count, (3 * 3) + 3);
        using Model loaded = Reloaded(model, Known);
        Close(loaded.Apply(Series).ToNDArray(), answers);

        RNN stateful = Layers.RNN(new MinimalGru(1), stateful: true, returnState: true);
        stateful.ApplyAll(Series);
        Close(stateful.ApplyAll(Series)[2][0], [0.6]);
    }

    [Case]
    public static void AFunctionsOwnGradientTrainsAndResumes()
    {
        Func<Tensor, Tensor> round = Ops.CustomGradient(x => (Ops.Round(x), gradient => 3 * gradient));
        Close(round(Vector(0.4f, 1.6f)), [0, 2]);
        Close(GradientCases.Slope(round, Vector(0.4f, 1.6f)), [3, 3]);

        using Sequential model = new(Layers.Input(1), Layers.Dense(1, useBias: false, kernelInitializer: "ones"), Layers.Lambda(round, name: "round"));
        model.Compile(Optimizers.SGD(0.1), "mse");
        NDArray x = NDArray.Full((1, 1), 1.25f), y = NDArray.Full((1, 1), 2f);
        model.Fit(x, y, verbose: 0);
        Close(model.Weights[0], [1 + (0.1 * 2 * 3 * 1.25)]);
        Resumes(model, new() { { "round", round } }, x, y).Dispose();
    }

    [Case]
    public static void AGradientOfSeveralInputsIsChecked()
    {
        Variable scale = new(Vector(2, 3));
        Tensor x = Vector(1, 5);
        var product = Ops.CustomGradientAll(inputs => ([inputs[0] * inputs[1]], gradients => [null, -gradients[0] * inputs[0]]));
        using (GradientTape tape = new())
        {
            tape.Watch(x);
            Tensor?[] gradients = tape.Gradient(product([x, scale])[0], [x, scale]);
            That(gradients[0] is null);
            Close(gradients[1]!, [-1, -5]);
        }

        Close(GradientCases.Slope(Ops.CustomGradient(v => (v, _ => 0)), Vector(1, 2)), [0, 0]);
        Throws<ArgumentException>(() => GradientCases.Slope(Ops.CustomGradient(v => (v, _ => Vector(1, 2, 3))), Vector(1, 2)), "(2,)", "(3,)");
        Throws<ArgumentException>(() => GradientCases.Slope(Ops.CustomGradient(v => (v * scale, gradient => gradient)), Vector(1, 2)), "CustomGradientAll");
        Throws<ArgumentException>(() => product([Layers.Input(2), scale]), "Layers.Lambda");
    }

    [Case]
    public static void WhatACallbackLogsReachesLaterCallbacksAndTheHistory()
    {
        using Sequential model = ModelCases.Small();
        double[] scores = [1, 2, 1, 5];
        int epoch = 0;
        Callback scoring = new CustomPartCases.AtEpochEnd((_, logs) => logs["score"] = scores[epoch++]);
        History history = model.Fit(X, Y, epochs: 4, verbose: 0, callbacks: [scoring, Callbacks.EarlyStopping("score", mode: "max")]);
        Same(history["score"], [1, 2, 1]);
    }

    private sealed class Idle() : Optimizer(0.1);

    private sealed class Growing(int width) : RecurrentCell(width)
    {
        protected override (Tensor Output, IReadOnlyList<Tensor> States) Step(Tensor input, IReadOnlyList<Tensor> states, bool training) => (input, [input]);
    }
}
