/// <summary>Each of these calls would abort the process, or never return, on some machine.</summary>
internal static class PreconditionCases
{
    [Case]
    public static void OpsRefuseWhatTheirKernelsCannotTake()
    {
        Tensor image = Noise(2, 4, 4, 3), kernel = Noise(2, 2, 3, 3);
        Throws<ArgumentException>(() => Ops.Rfft(Noise(2, 8), fftLength: 0), "fft_length", "at least 1");
        Throws<ArgumentException>(() => Ops.ConvTranspose(image, kernel, strides: (1, -1)), "strides");
        Throws<ArgumentException>(() => Ops.ConvTranspose(image, kernel, outputPadding: -50), "output_padding");
        Throws<ArgumentException>(() => Ops.ConvTranspose(Noise(2, 0, 0, 3), kernel, strides: 3), "(2, 0, 0, 3)");
        Throws<ArgumentException>(() => Ops.Conv(Noise(2, 4, 4, 0), Noise(2, 2, 0, 3)), "channels");
        Throws<ArgumentException>(() => Ops.Conv(Noise(2, 0, 4, 3), kernel, strides: 3), "empty");
        Throws<ArgumentException>(() => Graph.Compile(x => Ops.MaxPool(x[.., ..0], 2))(image), "empty");
        Equal(Ops.ConvTranspose(Noise(0, 4, 4, 3), kernel).Shape, (0, 5, 5, 3));
    }

    [Case]
    public static void BinomialRefusesNaNCountsEagerlyAndInAGraph()
    {
        Func<Tensor, Tensor> draw = counts => Ops.Random.Binomial([2], counts, 1.0), compiled = Graph.Compile(draw);
        Throws<ArgumentException>(() => Ops.Random.Binomial([2], double.NaN, 0.5), "NaN");
        foreach (Func<Tensor, Tensor> function in new[] { draw, compiled })
        {
            Close(function(Vector(3, 4)), [3, 4]);
            Throws<ArgumentException>(() => function(Vector(3, float.NaN)), "NaN");
        }
    }

    [Case]
    public static void EmptyExamplesAreRefusedOnlyWhereALayerCannotTakeThem()
    {
        NDArray volumes = Noise(2, 4, 4, 4, 0);
        Throws<ArgumentException>(() => Layers.Conv3DTranspose(2, 2).Apply(volumes), "conv3d_transpose", "(2, 4, 4, 4, 0)");
        using Sequential upward = new(Layers.Input((4, 4, 4, 0)), Layers.Conv3DTranspose(2, 2)), dense = new(Layers.Dense(2));
        upward.Compile("sgd", "mse");
        Throws<ArgumentException>(() => upward.Predict(volumes), "empty");
        Throws<ArgumentException>(() => upward.Fit(volumes, Noise(2, 5, 5, 5, 2), verbose: 0), "empty");
        Throws<ArgumentException>(() => dense.Predict(Noise(2, 0)), "empty");

        Tensor none = Layers.Input(0), some = Layers.Input(3);
        using Model joined = new([none, some], Layers.Dense(2).Apply(Layers.Concatenate().Apply(none, some)));
        Equal(joined.Predict([Noise(4, 0), Noise(4, 3)]).Shape, (4, 2));
    }

    [Case]
    public static void ACompiledFunctionDifferentiatesAnEmptyBatch()
    {
        Func<Tensor, Tensor> slope = Graph.Compile(x =>
        {
            using GradientTape tape = new();
            tape.Watch(x);
            return tape.Gradient(Ops.MaxPool(x, 2), x);
        });
        Equal(slope(Noise(2, 4, 4, 3)).Shape, (2, 4, 4, 3));
        Equal(slope(Noise(0, 4, 4, 3)).Shape, (0, 4, 4, 3));
    }
}
