internal static class ExecutorCases
{
    [Case]
    public static void StepsAsTrainOnBatchDoes()
    {
        using Sequential model = Build(), reference = Build();
        reference.Compile(Optimizers.SGD(0.1, momentum: 0.9), "mse");
        using Executor executor = model.Bind([(6, 4)], loss: "mse");
        Optimizer optimizer = Optimizers.SGD(0.1, momentum: 0.9);
        for (int step = 0; step < 3; step++)
        {
            Equal(executor.Forward(Noise(6, 4), Noise(6, 2))[0].Shape, (6, 2));
            executor.Backward();
            executor.Update(optimizer);
            reference.ResetMetrics();
            Close(executor.LastLoss, reference.TrainOnBatch(Noise(6, 4), Noise(6, 2))["loss"], 1e-5);
        }

        model.GetWeights().Zip(reference.GetWeights()).ToList().ForEach(pair => Close(pair.First, pair.Second, 1e-5));
        Close(executor.Forward(Noise(6, 4), training: false)[0], reference.Predict(Noise(6, 4)), 1e-5);

        static Sequential Build()
        {
            Utils.SetRandomSeed(3);
            return new(Layers.Input(4), Layers.Dense(5, kernelRegularizer: "l2"), Layers.BatchNormalization(), Layers.Dropout(0.3), Layers.Dense(2));
        }
    }

    [Case]
    public static void UsesTheCallersWeightsAndHonoursEachRequest()
    {
        using Sequential model = new(Layers.Input(2, name: "data"), Layers.Dense(1, name: "fc"));
        NDArray own = model.GetWeights()[0], x = NDArray.From([1f, 2f], 1, 2), head = NDArray.Full((1, 1), 10f);
        Variable kernel = new(NDArray.From([3f, 4f], 2, 1));
        Dictionary<string, GradientRequest> requests = new() { ["data"] = GradientRequest.Write, ["fc/kernel"] = GradientRequest.Add, ["fc/bias"] = GradientRequest.None };
        using Executor executor = model.Bind([(1, 2)], weights: new Dictionary<string, Variable> { ["fc/kernel"] = kernel }, gradientRequests: requests);
        Same(executor.ArgumentNames, ["data", "fc/kernel", "fc/bias"]);
        for (int pass = 0; pass < 2; pass++)
        {
            That(executor.Forward(x)[0].Equals(11));
            executor.Backward(head);
        }

        That(executor.GetGradient("data").Equals(new[] { 30f, 40f }));
        That(executor.GetGradient("fc/kernel").Equals(new[] { 20f, 40f }));
        Throws<InvalidOperationException>(() => executor.GetGradient("fc/bias"), "not requested");
        executor.Update(Optimizers.SGD(0.1));
        Close(kernel, [1, 0]);
        Same(model.GetWeights(), [own, Vector(0)]);
    }

    [Case]
    public static void EachUpdateClipsDecaysAndFollowsTheRate()
    {
        using Sequential model = new(Layers.Input([null], dtype: "int32"), Layers.Embedding(2, 1, embeddingsInitializer: "ones"));
        using Executor executor = model.Bind([[1, null]]);
        Optimizer halving = Optimizers.SGD(Schedules.ExponentialDecay(0.1, 1, 0.5), momentum: 0.9, weightDecay: 0.2, clipvalue: 10);
        double used = 1, unused = 1, velocity = 0;
        foreach (double rate in new[] { 0.1, 0.05, 0.025 })
        {
            Step(halving, 1, 100);
            velocity = (0.9 * velocity) - (rate * 10);
            (used, unused) = ((used * (1 - (0.2 * rate))) + velocity, unused * (1 - (0.2 * rate)));
            Close(model.Weights[0], [used, unused]);
        }

        Optimizer byHand = Optimizers.SGD();
        foreach (int length in new[] { 1, 2, 3 })
        {
            byHand.LearningRate = 0.1 * length;
            Step(byHand, length, 1);
            used -= 0.1 * length * length;
            Close(model.Weights[0], [used, unused]);
        }

        void Step(Optimizer optimizer, int length, float gradient)
        {
            executor.Forward(NDArray.Zeros((1, length), "int32"));
            executor.Backward(NDArray.Full((1, length, 1), gradient));
            executor.Update(optimizer);
        }
    }

    [Case]
    public static void ExecutorsOfDifferentLengthsShareWeights()
    {
        using Sequential brief = Unrolled(3), lengthy = Unrolled(7);
        using Executor first = brief.Bind([(2, 3)], "mse");
        using Executor second = lengthy.Bind([(2, 7)], "mse", first.Weights);
        Optimizer optimizer = Optimizers.Adam(0.05);
        NDArray tokens = NDArray.Full((2, 7), 1), before = first.Forward(tokens[.., ..3], training: false)[0];
        second.Forward(tokens, Noise(2, 7, 2));
        second.Backward();
        second.Update(optimizer);
        first.Forward(tokens[.., ..3], Noise(2, 3, 2));
        first.Backward();
        first.Update(optimizer);
        NDArray after = first.Forward(tokens[.., ..3], training: false)[0];
        That(!after.AllClose(before) && optimizer.Iterations == 2);
        Close(second.Forward(tokens, training: false)[0][.., ..3], after);

        static Sequential Unrolled(int steps) =>
            new(Layers.Input(steps, dtype: "int32"), Layers.Embedding(4, 3, name: "embed"), Layers.LSTM(2, returnSequences: true, name: "lstm"));
    }

    [Case]
    public static void FollowsGradientRulesAndNamesMistakes()
    {
        using Sequential model = ModelCases.Small();
        using Executor executor = model.Bind([[null, 4]], "mse");
        Throws<InvalidOperationException>(() => executor.Backward(), "Forward");
        Throws<InvalidOperationException>(() => executor.Update("sgd"), "Backward");
        Throws<ArgumentException>(() => executor.Forward(Noise(2, 5)), "(None, 4)", "(2, 5)");
        Throws<ArgumentException>(() => model.Bind([(2, 5)]), "(2, 5)");
        Throws<ArgumentException>(() => model.Bind([(2, 4)], gradientRequests: new Dictionary<string, GradientRequest> { ["typo"] = GradientRequest.Add }), "typo", "hidden/kernel");
        Throws<ArgumentException>(() => model.Bind([(2, 4)], weights: new Dictionary<string, Variable> { ["head/bias"] = new(Vector(1)) }), "head/bias", "(1,)");
        executor.Forward(Noise(3, 4));
        Throws<ArgumentException>(() => executor.Backward(), "[(3, 2)]");
        using (Gradients.Override("Tanh", (op, grads) => [0 * grads[0]]))
        {
            executor.Forward(Noise(3, 4), Noise(3, 2));
            executor.Backward();
        }

        Equal(executor.GetGradient("hidden/kernel"), NDArray.Zeros((4, 8)));
        That(executor.GetGradient("head/kernel") != NDArray.Zeros((8, 2)));
    }
}
