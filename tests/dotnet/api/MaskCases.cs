using static Parts;

/// <summary>Padding changes no answer, through Keras's layers and through those written in C#.</summary>
internal static class MaskCases
{
    private static readonly NDArray Short = NDArray.From([3, 4], 1, 2), Padded = NDArray.From([3, 4, 0, 0], 1, 4);

    [Case]
    public static void StackedLstmsIgnorePaddingAlsoAfterLoading() => Quietly(() =>
    {
        using Sequential model = new(Tokens(), Embedding(), Layers.LSTM(2, returnSequences: true), Layers.LSTM(2));
        using Model loaded = Reloaded(model);
        Close(model.Predict(Padded), model.Apply(Short).ToNDArray());
        Close(loaded.Apply(Padded).ToNDArray(), model.Apply(Short).ToNDArray());
    });

    [Slow]
    public static void EveryRecurrentKindPassesItsMaskOnInEveryCopy() => Quietly(() =>
    {
        Tensor tokens = Tokens();
        Layer[] stack =
        [
            Embedding(),
            Layers.GRU(2, returnSequences: true),
            Layers.SimpleRNN(2, returnSequences: true),
            Layers.Bidirectional(Layers.LSTM(2, returnSequences: true)),
            Layers.RNN(new MinimalGru(2), returnSequences: true),
            Layers.TimeDistributed(Layers.Dense(2)),
            Layers.GlobalAveragePooling1D(),
        ];
        using Model model = new(tokens, stack.Aggregate(tokens, (x, layer) => layer.Apply(x)));
        NDArray right = model.Apply(Short).ToNDArray();
        foreach (Model copy in (Model[])[model, Reloaded(model, Known), Reloaded(model, Known, "model.h5"), model.Clone(Known)])
        {
            copy.SetWeights(model.GetWeights());
            Close(copy.Apply(Padded).ToNDArray(), right);
        }

        Close(model.Predict(Padded), right);
    });

    [Case]
    public static void AMaskComesOutOfALayerAndGoesIntoOne() => Quietly(() =>
    {
        Tensor tokens = Tokens(), embedded = new Embedder().Apply(tokens);
        Equal(embedded.Mask!.Shape, [null, null]);
        using Model model = new(tokens, [new MaskedMean().Apply(embedded), new MaskedMean().Apply(embedded * 1, mask: embedded.Mask)]);
        using Model loaded = Reloaded(model, new() { { nameof(Embedder), _ => new Embedder() }, { nameof(MaskedMean), _ => new MaskedMean() } });
        That(model.Outputs.All(output => output.Mask is null));
        NDArray right = model.ApplyAll(Short)[0].ToNDArray();
        foreach (NDArray answer in (NDArray[])[.. model.PredictAll(Padded), .. loaded.PredictAll(Padded)])
        {
            Close(answer, right);
        }

        Tensor values = NDArray.From([1f, 2f, 9f], 1, 3, 1);
        Close(new MaskedMean().Apply(values, mask: NDArray.From([2, 1, 0], 1, 3)), [1.5]);
        That(values.Mask is null);
    });

    [Case]
    public static void ALayerMakesPassesOrDropsMasks() => Quietly(() =>
    {
        Tensor embedded = new Shifted().Apply(Padded);
        Same(embedded.Mask!.ToArray<bool>(), [true, true, false, false]);
        Same(new Doubling().Apply(embedded).Mask!.ToArray<bool>(), [true, true, false, false]);
        That(new Unmasking().Apply(embedded).Mask is null && embedded.Mask is not null);
        That(new Shifted().Apply(Tokens()).Mask is not null && new Unmasking().Apply(Embedding().Apply(Tokens())).Mask is null);

        Tensor[] both = new Swapping().ApplyAll([embedded, Noise(1, 4, 3)]);
        That(both[0].Mask is null && both[1].Mask is not null);
    });

    [Slow]
    public static void AMaskedDecoderWithFewPositionsLoadsAndIsServed() => Quietly(() =>
    {
        Tensor tokens = Tokens(), embedded = new Embedder().Apply(tokens);
        Tensor decoded = Layers.GRU(2, returnSequences: true).Apply(new Decoder().Apply(embedded, embedded + 1));
        using Model model = new(tokens, Layers.GlobalAveragePooling1D().Apply(decoded));
        using Model loaded = Reloaded(model, new() { { nameof(Embedder), _ => new Embedder() }, { nameof(Decoder), _ => new Decoder() } });
        string path = Scratch("decoder.onnx");
        loaded.Export(path);
        using Predictor served = Predictor.Load(path);
        Close(served.Predict(Padded), model.Apply(Short).ToNDArray(), 1e-5);
    });

    [Case]
    public static void AMaskThatOpsLoseIsReported() => Warns(() => new Forgetful().Apply(Tokens()), nameof(Forgetful), "ComputeMask");

    [Case]
    public static void ALayerStatesItsOutputShapeOrHasItFound()
    {
        Equal(Layers.Dense(2).ComputeOutputShape([null, 5]), [null, 2]);
        Equal(new Doubling().ComputeOutputShape([null, 5]), [null, 5]);
        Equal(Layers.TimeDistributed(new Doubling()).Apply(Layers.Input(3, 2)).Shape, [null, 3, 2]);

        using Sequential model = new(Layers.Input(4), new Largest(stated: 2), Layers.Dense(1));
        Equal(model.Weights[0].Shape, (2, 1));
        Equal(model.Predict(Noise(3, 4)).Shape, (3, 1));
        Throws<ArgumentException>(() => new Largest(stated: 3).Apply(Noise(3, 4)), "states the output shape (3, 3)", "(3, 2)");
        Equal(new ReadingValues().Apply(Layers.Input(4)).Shape, [null, 4]);
    }

    private static Tensor Tokens() => Layers.Input([null], DType.Int32);

    private static Embedding Embedding() => Layers.Embedding(5, 3, maskZero: true, embeddingsInitializer: Initializers.RandomUniform(-1, 1));

    private class Embedder : Layer
    {
        protected Layer Inner { get; } = Embedding();

        protected override Tensor Call(Tensor input, bool training) => Inner.Apply(input);
    }

    private class Forgetful : Embedder
    {
        protected override Tensor Call(Tensor input, bool training) => Inner.Apply(input) + 1;
    }

    private sealed class Shifted : Forgetful
    {
        public override Tensor? ComputeMask(Tensor input, Tensor? mask) => Inner.ComputeMask(input, mask);
    }

    private sealed class Doubling : Layer
    {
        public Doubling() => SupportsMasking = true;

        protected override Tensor Call(Tensor input, bool training) => 2 * input;
    }

    private class Unmasking : Layer
    {
        public override Tensor? ComputeMask(Tensor input, Tensor? mask) => null;

        protected override Tensor Call(Tensor input, bool training) => input;
    }

    private sealed class MaskedMean : Unmasking
    {
        protected override Tensor Call(Tensor input, bool training)
        {
            Tensor kept = Ops.ExpandDims(Ops.Cast(input.Mask!, input.DType), -1);
            return Ops.Sum(input * kept, axis: 1) / Ops.Sum(kept, axis: 1);
        }
    }

    private sealed class Swapping : Layer
    {
        protected override IReadOnlyList<Tensor> CallAll(IReadOnlyList<Tensor> inputs, bool training) => [inputs[1], inputs[0] + 1];

        protected override IReadOnlyList<Tensor?> ComputeMaskAll(IReadOnlyList<Tensor> inputs, IReadOnlyList<Tensor?> masks) => [masks[1], masks[0]];
    }

    /// <summary>It refuses sequences of more than 8 steps, such as an export tries.</summary>
    private sealed class Decoder : Layer
    {
        private readonly MultiHeadAttention attention = Layers.MultiHeadAttention(1, 2);
        private readonly Layer places = Layers.Embedding(8, 3);

        public Decoder() => SupportsMasking = true;

        protected override IReadOnlyList<Tensor> CallAll(IReadOnlyList<Tensor> inputs, bool training) =>
            [attention.Apply(inputs[0], inputs[0]) + inputs[1] + places.Apply(Ops.Arange(Ops.Shape(inputs[0])[1]))];
    }

    /// <summary>A trace cannot tell how many values it keeps.</summary>
    private sealed class Largest(int stated) : Layer
    {
        public override Shape ComputeOutputShape(Shape inputShape) => (inputShape[0], stated);

        protected override Tensor Call(Tensor input, bool training) => Ops.Raw("TopKV2", [input, Ops.Cast(2 + (0 * Ops.Sum(input)), "int32")])[0];
    }

    private sealed class ReadingValues : Layer
    {
        public override Shape ComputeOutputShape(Shape inputShape) => inputShape;

        protected override Tensor Call(Tensor input, bool training) => input.ToNDArray();
    }
}
