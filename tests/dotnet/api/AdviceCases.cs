using static Parts;

/// <summary>The usual mistakes get a warning or an error that says what to do.</summary>
internal static class AdviceCases
{
    private static readonly NDArray X = Noise(8, 4), Y = Noise(8, 2);

    [Case]
    public static void UnfreezingWithoutCompilingIsReported()
    {
        using Sequential model = new(Layers.Input(4), Layers.Dense(3, name: "body", trainable: false), Layers.Dense(2));
        model.Compile("adam", "mse");
        Quietly(() => model.Fit(X, Y, verbose: 0));
        using Model loaded = Reloaded(model);
        model.Trainable = loaded.Trainable = true;
        Warns(() => model.Fit(X, Y, verbose: 0), "body/kernel", "Compile again");
        Throws<ArgumentException>(() => loaded.Fit(X, Y, verbose: 0), "body/kernel", "Compile again");
        model.Compile("adam", "mse");
        Quietly(() => model.Fit(X, Y, verbose: 0));
    }

    [Case]
    public static void ANanIsTracedToItsPlace()
    {
        NDArray x = X.Copy(), y = Y.Copy();
        (x.AsSpan<float>()[6], y.AsSpan<float>()[5]) = (float.NaN, float.PositiveInfinity);
        using Sequential model = new(Layers.Input(4), Layers.Dense(2));
        model.Compile("sgd", "mse");
        Warns(() => model.Evaluate(X, y, verbose: 0), "y at [2, 1] is infinite");
        Warns(() => model.Fit(X, Y, verbose: 0, validationData: (x, Y)), "val_loss is NaN", "validationData[0] at [1, 2]");
        Warns(() => model.Fit(x, Y, verbose: 0), "x at [1, 2] is NaN", "Fill in or drop");
        Warns(() => model.TrainOnBatch(X, Y), "The loss is NaN", "learning rate");
    }

    [Case]
    public static void APartMadeInsideCallIsReported()
    {
        Action<Model>[] uses = [model => model.Predict(X), model => model.Fit(X, Y, verbose: 0), model => model.Apply(model.Apply(Y))];
        foreach (Action<Model> use in uses)
        {
            using Wasteful model = new();
            model.Compile("sgd", "mse");
            Throws<ArgumentException>(() => use(model), "in the constructor or in Build");
        }

        Throws<ArgumentException>(() => new Sequential(Layers.Input(4), new Wasteful()).Predict(X), "in the constructor or in Build");
        Throws<ArgumentException>(() => new LateWeight().Apply(X), "in the constructor or in Build");
    }

    [Case]
    public static void MetricsMayFollowTheLossAndABatchIsScoredAlone()
    {
        using Sequential model = ModelCases.Small();
        model.Compile(Optimizers.SGD(0.0), "mse", ["mae"]);
        model.TestOnBatch(X, Y);
        double right = Ops.Mean(Ops.Abs(model.Apply(X))).Item<float>();
        Close(model.TestOnBatch(X, NDArray.Zeros((8, 2)))["mae"], right);
        model.TrainOnBatch(X, Y);
        Close(model.TrainOnBatch(X, NDArray.Zeros((8, 2)))["mae"], right);

        using Sequential lossless = new(Layers.Dense(2));
        lossless.Compile("sgd");
        Throws<ArgumentException>(() => lossless.Evaluate(X, Y, verbose: 0), "ComputeLoss", "TestStep");
    }

    [Case]
    public static void AValueReadInAnUpdateIsReported()
    {
        using Sequential model = ModelCases.Small(optimizer: new Counting());
        Throws<KerasException>(() => model.TrainOnBatch(X, Y), "use Step");
    }

    private sealed class Counting() : Optimizer(0.1)
    {
        protected override void UpdateStep(Tensor gradient, Variable variable, Tensor learningRate) => variable.AssignSub(gradient / (Iterations + 1));
    }

    private sealed class Wasteful : Model
    {
        protected override Tensor Call(Tensor input, bool training) => Layers.Dense(2).Apply(input);
    }

    private sealed class LateWeight : Layer
    {
        protected override Tensor Call(Tensor input, bool training) => input * AddWeight(4);
    }
}
