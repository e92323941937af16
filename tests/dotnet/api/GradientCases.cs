internal static class GradientCases
{
    private static readonly GradientRule Passing = (op, grads) => [grads[0]];
    private static readonly GradientRule Blocking = (op, grads) => [Ops.ZerosLike(grads[0])];

    public static Tensor Slope(Func<Tensor, Tensor> function, NDArray at)
    {
        using GradientTape tape = new();
        Tensor x = at;
        tape.Watch(x);
        return tape.Gradient(function(x), x);
    }

    [Case]
    public static void GradientsThatOtherBindingsLack()
    {
        Close(Slope(Ops.Rsqrt, Vector(4)), [-0.0625]);
        Close(Slope(x => Ops.Elu(x), Vector(-1)), [0.36787945]);
        Close(Slope(x => Ops.Sum(Ops.Stack([x, 3 * x])), Vector(1, 2)), [4, 4]);
    }

    [Case]
    public static void LayerNormalizationHasItsGradient()
    {
        Layer layer = Layers.LayerNormalization();
        NDArray row = NDArray.From([1f, 2f, 4f], 1, 3);
        Close(layer.Apply(row), [-1.068701, -0.267175, 1.335877]);
        Close(Slope(x => layer.Apply(x)[0, 0], row), [0.229204, -0.343462, 0.114258]);

        using Sequential model = new(Layers.Conv2D(3, (3, 2)), Layers.LayerNormalization());
        Tensor gradient = Slope(x => model.Apply(x)[Slice.Ellipsis, 0], Noise(2, 5, 5, 1));
        That(gradient.Shape == (2, 5, 5, 1) && Ops.All(Ops.Isfinite(gradient)).Item<bool>() && Ops.Any(gradient > 0).Item<bool>());
    }

    [Case]
    public static async Task AnOverrideAndATapeFollowAwaits()
    {
        Tensor x = Vector(-1, 2);
        TaskCompletionSource open = new();
        Task<Tensor> outsider = Task.Run(async () =>
        {
            await open.Task;
            return Slope(Ops.Relu, Vector(-1, 2));
        });
        using (Gradients.Override("Relu", Passing))
        {
            using GradientTape tape = new();
            tape.Watch(x);
            open.SetResult();
            Close(await outsider, [0, 1]);
            Tensor y = await Task.Factory.StartNew(() => Ops.Relu(x), TaskCreationOptions.LongRunning);
            await Task.Delay(1);
            Close(tape.Gradient(y * 3, x), [3, 3]);
            using (Gradients.Override("Relu", Blocking))
            {
                Close(Slope(Ops.Relu, Vector(-1, 2)), [0, 0]);
            }
        }

        Close(Slope(Ops.Relu, Vector(-1, 2)), [0, 1]);
    }

    [Case]
    public static async Task ARuleTrainsAModelAndRunsOnlyWhileTracing()
    {
        using Sequential model = ModelCases.Small();
        NDArray before = model.GetWeights()[0];
        int calls = 0;
        GradientRule counted = (op, grads) =>
        {
            calls++;
            return Blocking(op, grads);
        };
        Task fitting;
        using (Gradients.Override("Tanh", counted))
        {
            fitting = model.FitAsync(Noise(64, 4), Noise(64, 2), batchSize: 8, epochs: 3, verbose: 0);
        }

        await fitting;
        int whileTracing = calls;
        using (Gradients.Override("Tanh", counted))
        {
            model.Fit(Noise(64, 4), Noise(64, 2), batchSize: 8, epochs: 3, verbose: 0);
        }

        That(whileTracing is 1 or 2 && calls == whileTracing);
        Equal(model.GetWeights()[0], before);
        model.Fit(Noise(64, 4), Noise(64, 2), verbose: 0);
        That(model.GetWeights()[0] != before);
    }

    [Case]
    public static void AnExceptionInARuleReturnsAsItself()
    {
        TimeoutException mine = new("mine");
        using Sequential model = new(Layers.Input((3, 2)), Layers.LSTM(2));
        model.Compile("sgd", "mse");
        using IDisposable scope = Gradients.Override("Tanh", (op, grads) => throw mine);
        That(ReferenceEquals(Throws<TimeoutException>(() => Slope(Ops.Tanh, Vector(1))), mine));
        That(ReferenceEquals(Throws<TimeoutException>(() => model.Fit(Noise(2, 3, 2), Noise(2, 2), verbose: 0)), mine));
    }

    [Case]
    public static void ARuleThatCallsItselfThrows()
    {
        using IDisposable scope = Gradients.Override("Relu", (op, grads) => Gradients.Lookup("Relu")(op, grads));
        Throws<KerasException>(() => Slope(Ops.Relu, Vector(1)), "recursion");
    }

    [Case]
    public static void RegisteringIsForGoodAndOnce()
    {
        Gradients.Register("Rint", Passing);
        Close(Task.Run(() => Slope(x => Ops.Raw("Rint", [x])[0], Vector(0.4f))).Result, [1]);
        That(Gradients.RegisteredOps().IsSupersetOf(["Rint", "Conv2D"]));
        Throws<ArgumentException>(() => Gradients.Register("Rint", Passing), "already has");
        Gradients.Register("Rint", Blocking, replace: true);
        Close(Slope(x => Ops.Raw("Rint", [x])[0], Vector(0.4f)), [0]);
        Throws<ArgumentException>(() => Gradients.Override("Rleu", Passing), "Did you mean Relu");
        Throws<KerasException>(() => Slope(x => Ops.Raw("Snapshot", [x])[0], Vector(1)), "Snapshot", "Gradients.Register");
    }

    [Case]
    public static void ARuleCanUseKernelsAttributesAndTheRuleBeforeIt()
    {
        using (Gradients.Override("LeakyRelu", (op, grads) => Ops.Raw("LeakyReluGrad", [grads[0], op.Inputs[0]], new() { ["alpha"] = 2 * op.GetAttribute<double>("alpha") })))
        {
            Close(Slope(x => Ops.LeakyRelu(x, 0.25), Vector(-1, 1)), [0.5, 1]);
        }

        GradientRule builtIn = Gradients.Lookup("Mul");
        using (Gradients.Override("Mul", (op, grads) => [.. builtIn(op, grads).Select(grad => grad is null ? null : -grad)]))
        {
            Close(Slope(x => x * Vector(2, 3), Vector(1, 1)), [-2, -3]);
        }

        static IReadOnlyList<Tensor?> Summed(Operation op, IReadOnlyList<Tensor> grads) => [Ops.Sum(grads[0])];
        using (Gradients.Override("Exp", Summed))
        {
            Throws<ArgumentException>(() => Slope(Ops.Exp, Vector(1, 2)), "Summed for Exp", "shape");
        }
    }

    [Case]
    public static void CheckAndExplain()
    {
        Gradients.Check((a, b) => Ops.Sin(a) * b, Noise(2, 3).Cast("float64"), Noise(3).Cast("float64"));
        using Sequential model = ModelCases.Small();
        using IDisposable scope = Gradients.Override("Tanh", Passing);
        Throws<KerasException>(() => Gradients.Check(Ops.Tanh, Vector(0, 2)), "finite differences", "at [1]");
        Explanation steps = Gradients.Explain(model);
        That(steps.Any(step => step is { Op: "Tanh", Source: RuleSource.User }) && steps.Any(step => step is { Op: "MatMul", Source: RuleSource.Ours }));
        That(Gradients.Explain(x => Ops.Raw("BesselI1", [x])[0], Noise(2, 2)).ToString().Contains("tensorflow"));
    }

    [Case]
    public static void TapesNestPersistAndPause()
    {
        Variable w = new(Vector(2)), unused = new(Vector(1));
        using GradientTape outer = new(persistent: true);
        using GradientTape inner = new();
        Tensor held;
        using (inner.StopRecording())
        {
            held = w * w;
        }

        Tensor?[] first = inner.Gradient((w * w * w) + held, [w, unused]);
        Close(first[0]!, [12]);
        That(first[1] is null);
        Throws<InvalidOperationException>(() => inner.Gradient(held, w), "persistent");
        Close(outer.Gradient(first[0]!, w), [12]);
        Close(outer.Gradient(held, w, outputGradient: 10), [40]);
        Close(outer.Jacobian(Ops.Concatenate([held, w]), w), [4, 1]);
        Throws<InvalidOperationException>(() => outer.Gradient(held, unused), "does not depend");
        Throws<ArgumentException>(() => outer.Watch(NDArray.From([1])), "int32");
        outer.Dispose();
        Throws<ObjectDisposedException>(() => outer.Gradient(held, w));
    }

    [Case]
    public static void ACustomLoopMatchesFitEagerlyAndCompiled()
    {
        NDArray x = Noise(16, 4), y = Noise(16, 2);
        using Sequential reference = ModelCases.Small(optimizer: Optimizers.Adam());
        reference.Fit(x, y, batchSize: 16, epochs: 3, shuffle: false, verbose: 0);
        foreach (bool compile in (bool[])[false, true])
        {
            using Sequential model = ModelCases.Small();
            Optimizer optimizer = "adam";
            Loss loss = "mse";
            int runs = 0;
            Func<Tensor, Tensor, Tensor> step = (inputs, targets) =>
            {
                runs++;
                using GradientTape tape = new();
                Tensor value = loss.Apply(targets, model.Apply(inputs, training: true));
                optimizer.Apply(tape.Gradient(value, model.TrainableWeights), model.TrainableWeights);
                return value;
            };
            step = compile ? Graph.Compile(step) : step;
            for (int i = 0; i < 3; i++)
            {
                step(x, y);
            }

            That(compile ? runs < 3 : runs == 3);
            Close(model.GetWeights()[0], reference.GetWeights()[0]);
        }
    }

    [Case]
    public static void ACompiledFunctionFollowsTheRulesInForce()
    {
        Func<Tensor, Tensor> relu = Graph.Compile(Ops.Relu);
        Func<Tensor, Tensor> slope = Graph.Compile(x =>
        {
            using GradientTape tape = new();
            tape.Watch(x);
            Tensor plain = relu(x);
            using IDisposable part = Gradients.Override("Sin", Blocking);
            return tape.Gradient(plain + Ops.Sin(x), x);
        });
        Close(slope(Vector(-1, 2)), [0, 1]);
        using (Gradients.Override("Relu", Passing))
        {
            Close(slope(Vector(-1, 2)), [1, 1]);
            Close(Slope(relu, Vector(-1, 2)), [1, 1]);
        }

        Close(slope(Vector(-1, 2)), [0, 1]);
    }

    [Case]
    public static void EmbeddingGradientsStaySparseUntilRead()
    {
        Layer embedding = Layers.Embedding(3, 1, embeddingsInitializer: "zeros");
        using GradientTape tape = new();
        Tensor?[] gradients = tape.Gradient(embedding.Apply(NDArray.From([2, 2, 0])), embedding.TrainableWeights);
        That(PythonEscape.Evaluate<bool>("lambda g: isinstance(g, tf.IndexedSlices)", gradients[0]));
        Equal(gradients[0]!.Shape, (3, 1));
        Close(gradients[0]!, [1, 0, 2]);
        Optimizers.SGD(1).Apply(gradients, embedding.TrainableWeights);
        Close(embedding.Weights[0], [-1, 0, -2]);
    }
}
