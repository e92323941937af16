using System.Numerics;

internal static class TensorCases
{
    [Case]
    public static void ArithmeticKeepsTheTensorsDType()
    {
        Tensor x = NDArray.From([1.0, 2.0]);
        Tensor y = (-((2 * x) + 1) / 0.5f) - (x % 2);
        Equal(y.ToNDArray(), NDArray.From([-7.0, -10.0]));
        Same(((x > 1) | !(x <= 1.5) & (x >= 0)).ToArray<bool>(), [false, true]);
        Same(Ops.Equal(x, NDArray.From([1.0, 3.0])).ToArray<bool>(), [true, false]);
        Equal((x * 0.1).ToArray<double>()[0], 0.1);
        Equal(x.ToString(), "[1. 2.]");
        Equal(Layers.Input(3).ToString(), "Tensor(shape=(None, 3), dtype=float32)");
    }

    [Case]
    public static void IndexesAsAnArrayDoes()
    {
        NDArray array = Noise(3, 4, 5);
        Tensor tensor = array;
        Slice[][] keys = [[1], [^1, 1..^1], [Slice.Ellipsis, new Slice(step: -2)], [Range.All, Slice.NewAxis, -2], [0..^0], [^0..]];
        Array.ForEach(keys, key => Equal(tensor[key].ToNDArray(), array[key]));
        Equal(Layers.Input((4, 5))[.., 1..3, 0].Shape, [null, 2]);
        Throws<ArgumentException>(() => _ = tensor[3], "out of bounds");
    }

    [Case]
    public static void EveryDTypeCrossesTheBorderAsACopy()
    {
        string[] names = ["bool", "int8", "int16", "int32", "int64", "uint8", "uint16", "uint32", "uint64", "float16", "float32", "float64", "complex128"];
        foreach (string name in names)
        {
            NDArray array = NDArray.From([1, 0, 3, 4, 5, 6], 2, 3).Cast(name).Transpose(), original = array.Copy();
            using Tensor tensor = array;
            array[0] = array[1];
            tensor.ToNDArray()[1] = array[2];
            That(tensor.DType == name && tensor.ToNDArray() == original, name);

            // A large array takes another way.
            NDArray large = NDArray.Zeros((200_000, 3, 2), name);
            large[..] = original;
            using Tensor first = large.Transpose(), second = large;
            NDArray before = large.Copy();
            large[..] = array;
            That(first.ToNDArray() == before.Transpose() && second.ToNDArray() == before, name);
        }

        NDArray texts = NDArray.From(["", "a\0b\0", "\uFEFF日本😀"]);
        Equal(Tensor.From(texts).ToNDArray(), texts);
        Equal(Tensor.From(NDArray.Scalar("one")).Item<string>(), "one");
        Equal(Tensor.From(NDArray.Zeros((0, 3))).ToNDArray().Shape, (0, 3));
        Equal(Ops.Cast(Vector(1.5f), DType.Complex64).Item<Complex>(), 1.5);
    }

    [Case]
    public static void VariablesAreAssigned()
    {
        NDArray start = Vector(1, 2);
        using Variable variable = new(start, name: "v");
        Tensor before = variable + 0;
        variable.AssignAdd(Vector(1, 1));
        variable.AssignSub(Vector(0, 5));
        Close(variable, [2, -2]);
        Close(before, [1, 2]);
        Equal(start, Vector(1, 2));
        Throws<ArgumentException>(() => variable.Assign(Vector(1, 2, 3)), "shape");
    }

    [Case]
    public static void RawReachesAnyOp()
    {
        Close(Ops.Raw("ConcatV2", [Vector(1), Vector(2, 3), 0])[0], [1, 2, 3]);
        Same(Ops.Raw("Split", [0, Vector(1, 2)], new() { ["num_split"] = 2 }).Select(part => part.Item<float>()), [1, 2]);
        Equal(Ops.Raw("Cast", [Vector(1)], new() { ["DstT"] = DType.Int64 })[0].DType, DType.Int64);
        Dictionary<string, AttributeValue> pooling = new() { ["ksize"] = [1, 2, 2, 1], ["strides"] = [1, 2, 2, 1], ["padding"] = "VALID" };
        Close(Ops.Raw("MaxPool", [NDArray.From([1f, 4f, 2f, 3f], 1, 2, 2, 1)], pooling)[0], [4]);
        Throws<ArgumentException>(() => Ops.Raw("Nope", []), "Nope");
        Throws<ArgumentException>(() => Ops.Raw("ReluGrad", [Vector(1)]), "gradients, features");
        Throws<ArgumentException>(() => Ops.Raw("Relu", [Vector(1)], new() { ["alpha"] = 1 }), "no attribute 'alpha'");
    }

    [Case]
    public static void FusedBatchNormTakesVariables()
    {
        var (y, mean, variance) = Ops.FusedBatchNorm(NDArray.From([1f, 3f], 2, 1, 1, 1), new Variable(Vector(2)), Vector(10), epsilon: 1);
        Close(y, [10 - Math.Sqrt(2), 10 + Math.Sqrt(2)]);
        Close(Ops.Concatenate([mean, variance]), [2, 2]);
    }

    [Case]
    public static void ControlFlowTakesDelegatesInsideAGraph()
    {
        Func<Tensor, Tensor> flow = Graph.Compile(x =>
        {
            Tensor rows = Ops.Shape(x)[0];
            Tensor doubled = Ops.WhileLoop(v => v[0] < 2, v => [v[0] + 1, v[1] * 2], [0, Ops.Reshape(x, [rows, -1])])[1];
            return Ops.Cond(Ops.Sum(x) > 0, () => doubled, () => -doubled);
        });
        Close(flow(Vector(1, 2)), [4, 8]);
        Close(flow(Vector(-1, -2, -3)), [4, 8, 12]);
        Close(Graph.Compile(Ops.Square, jitCompile: true)(3.0), [9]);
        Throws<KerasException>(() => Graph.Compile(x => x.Item<float>())(Vector(1)), "placeholder");
    }

    [Case]
    public static async Task AScopeDisposesItsTensorsAcrossAwaits()
    {
        Tensor inner, kept;
        Variable variable;
        KerasRuntime.Collect();
        int before = KerasRuntime.LiveHandles;
        using (DisposeScope scope = new())
        {
            inner = await Task.Run(() => Ops.Ones(3) + 1);
            variable = new(inner);
            kept = scope.Escape(inner * 2);
        }

        Equal(KerasRuntime.LiveHandles, before + 2);
        Throws<ObjectDisposedException>(() => inner.ToNDArray());
        Close(kept + variable, [6, 6, 6]);
    }

    [Case]
    public static async Task DevicesAreListedAndChosen()
    {
        That(Devices.List().Contains("CPU:0"));
        Throws<ArgumentException>(() => Devices.Use("GPU:99"), "GPU:99", "CPU:0");
        using (Devices.Use("cpu"))
        {
            await Task.Yield();
            That(IsPlaced());
            bool inConstructor = false;
            Initializer spy = Initializer.From(shape => Ops.Zeros(shape) + ((inConstructor = IsPlaced()) ? 1 : 0), "spy");
            using var model = new Sequential(Layers.Input(2), Layers.Dense(1, kernelInitializer: spy));
            That(inConstructor);
        }

        That(!IsPlaced());

        static bool IsPlaced() => PythonEscape.Evaluate<string>("__import__('sys').modules['tensorflow.python.eager.context'].context().device_name")
            .EndsWith("CPU:0", StringComparison.Ordinal);
    }

    [Case]
    public static void HandlesToOneLayerOrVariableAreEqual()
    {
        Layer first = Layers.Dense(2), second = Layers.Dense(2);
        using var model = new Sequential(Layers.Input(2), first, second);
        That(model.GetLayers().ToList().IndexOf(second) == 1 && !first.Equals(second));
        That(model.Weights.Except(first.Weights).SequenceEqual(second.Weights));
        Layer again = model.GetLayer(0);
        int hash = again.GetHashCode();
        again.Dispose();
        That(!again.Equals(first) && again.GetHashCode() == hash);
    }
}
