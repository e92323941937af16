using System.Text.RegularExpressions;

namespace KerasCompat;

/// <summary>
/// Runs a model on the CPU through TensorFlow's C API. Any number of threads may call it at once: it
/// takes no GIL. It comes from <see cref="Model.ToPredictor"/> or <see cref="Load"/>.
/// </summary>
public sealed partial class Predictor : IDisposable
{
    private const int MostAxes = 254; // TensorFlow aborts beyond

    private readonly Engine engine;
    private readonly Endpoint[] inputs, outputs;
    private readonly bool isFromKeras;
    private volatile bool disposed;

    private Predictor(SavedModelFolder model)
    {
        (inputs, outputs, isFromKeras) = (model.Inputs, model.Outputs, model.IsFromKeras);
        (Inputs, Outputs) = ([.. inputs.Select(input => input.Spec)], [.. outputs.Select(output => output.Spec)]);
        using Shutdown.Visit visit = Shutdown.EnterPython(); // exit must wait for TensorFlow, however it is reached
        engine = new(model);
    }

    /// <summary>What the model takes, in order.</summary>
    public IReadOnlyList<TensorSpec> Inputs { get; }

    /// <summary>What the model gives, in order.</summary>
    public IReadOnlyList<TensorSpec> Outputs { get; }

    /// <summary>Opens a SavedModel folder, such as <see cref="Model.Export"/> writes, and starts no Python. A SavedModel is a program: load only what you trust.</summary>
    /// <param name="folder">The folder, which is not needed afterwards.</param>
    /// <param name="signature">The signature to run, if not the default one.</param>
    /// <param name="safeMode">False allows links that leave the folder, and ops that read or write files.</param>
    /// <param name="library">The folder of TensorFlow's native library. It has no effect once the process has loaded one.</param>
    public static Predictor Load(string folder, string? signature = null, bool safeMode = true, string? library = null)
    {
        if (!Path.Exists(Arguments.Required(folder)))
        {
            throw new FileNotFoundException($"There is no folder {folder}.", folder);
        }

        try
        {
            SavedModelFolder model = new(folder, signature, safeMode);
            TensorFlowLibrary.Load(library);
            return new(model);
        }
        catch (InvalidDataException error)
        {
            throw new ArgumentException($"Cannot serve {folder}. {error.Message}.", error);
        }
    }

    /// <summary>The model's output. It throws if there are several.</summary>
    public NDArray Predict(Data x) =>
        outputs.Length == 1 ? Run(x)[0].Array : throw new InvalidOperationException($"The model has {outputs.Length} outputs, not one. Use {nameof(PredictAll)}.");

    /// <summary>All the model's outputs, by position or name.</summary>
    public Predictions PredictAll(Data x) => new(Run(x));

    /// <summary>Runs a model of one input and one output, with no managed allocation.</summary>
    /// <typeparam name="TInput">The input's element type.</typeparam>
    /// <typeparam name="TOutput">The output's element type.</typeparam>
    /// <param name="input">One or more examples, in row-major order.</param>
    /// <param name="output">Receives the result, in row-major order. It may be longer than that.</param>
    /// <param name="shape">The input's shape, with the batch axis. It is needed only if more than one axis can vary.</param>
    /// <returns>The number of elements written.</returns>
    public unsafe int Predict<TInput, TOutput>(ReadOnlySpan<TInput> input, Span<TOutput> output, ReadOnlySpan<int> shape = default)
        where TInput : unmanaged
        where TOutput : unmanaged
    {
        ObjectDisposedException.ThrowIf(disposed, this);
        if (inputs.Length != 1 || outputs.Length != 1)
        {
            throw new InvalidOperationException($"The model has {inputs.Length} input(s) and {outputs.Length} output(s), not one of each. Use {nameof(PredictAll)}.");
        }

        TensorSpec spec = inputs[0].Spec;
        ReadOnlySpan<int> dimensions = shape.IsEmpty ? Infer(spec, input.Length, stackalloc int[Math.Min(spec.Shape?.Rank ?? 0, MostAxes)]) : shape;
        Check(spec, DType.Of<TInput>(), dimensions);
        if (!Fills(input.Length, dimensions))
        {
            throw new ArgumentException($"The input \"{spec.Name}\" has {input.Length} elements, which do not fill the shape {(shape.IsEmpty ? spec.Shape : Layout.Describe(shape))}.");
        }

        if (HasNoRows(dimensions))
        {
            return 0;
        }

        using Shutdown.Visit visit = Shutdown.EnterPython();
        nint value = NativeTensor.From(input, dimensions), result = 0;
        try
        {
            engine.Run(new(in value), new(ref result), Engine.Positions(spec.DType, dimensions, input.Length), inputs);
            long count = Native.ElementCount(result);
            DType? dtype = NativeTensor.TypeOf(Native.TensorType(result));
            if (dtype != DType.Of<TOutput>() || count > output.Length)
            {
                throw new ArgumentException(
                    $"The output \"{outputs[0].Spec.Name}\" is {count} elements of {dtype}. Received: room for {output.Length} of {DType.Of<TOutput>()}.");
            }

            new ReadOnlySpan<TOutput>(Native.TensorData(result), (int)count).CopyTo(output);
            return (int)count;
        }
        finally
        {
            Native.DeleteTensor(result);
            Native.DeleteTensor(value);
        }
    }

    /// <summary>Frees the model, once the calls that are running have finished. Later calls throw.</summary>
    public void Dispose()
    {
        disposed = true;
        engine.Dispose();
    }

    [GeneratedRegex(@"\W")]
    private static partial Regex NotInIdentifiers();

    private static void Check(TensorSpec spec, DType dtype, ReadOnlySpan<int> shape)
    {
        bool fits = shape.Length <= MostAxes && (spec.Shape is null || spec.Shape.Rank == shape.Length);
        for (int axis = 0; fits && axis < shape.Length; axis++)
        {
            fits = shape[axis] >= 0 && (spec.Shape is null || spec.Shape[axis] == Shape.Unknown || spec.Shape[axis] == shape[axis]);
        }

        if (!fits || dtype != spec.DType)
        {
            throw new ArgumentException(
                $"The input \"{spec.Name}\" must be {spec.DType}{(spec.Shape is null ? "" : $" of shape {spec.Shape}")}. "
                + $"Received: {dtype} of shape {Layout.Describe(shape)}.");
        }
    }

    /// <summary>The spec's shape, with its one unknown length taken from the number of elements.</summary>
    private static Span<int> Infer(TensorSpec spec, int size, Span<int> dimensions)
    {
        int rest = size;
        for (int axis = 0; axis < dimensions.Length; axis++)
        {
            dimensions[axis] = spec.Shape![axis];
            rest /= Math.Max(dimensions[axis], 1);
        }

        if (spec.Shape is null || dimensions.Count(Shape.Unknown) > 1)
        {
            throw new ArgumentException($"More than one axis of the input \"{spec.Name}\" can vary, so pass its shape. It is {spec}.");
        }

        dimensions.Replace(Shape.Unknown, rest);
        return dimensions;
    }

    private static bool Fills(int size, ReadOnlySpan<int> dimensions)
    {
        // Empty axes aside, since TensorFlow aborts when the lengths before them overflow.
        double count = 1;
        foreach (int length in dimensions)
        {
            count *= Math.Max(length, 1);
        }

        return count <= int.MaxValue && size == (dimensions.Contains(0) ? 0 : count);
    }

    private (string Name, NDArray Array)[] Run(Data x)
    {
        ObjectDisposedException.ThrowIf(disposed, this);
        NDArray[] arrays = Arrange(Arguments.Required(x));
        long positions = 0;
        for (int i = 0; i < arrays.Length; i++)
        {
            NDArray array = arrays[i] ?? throw new ArgumentException($"The input \"{inputs[i].Spec.Name}\" is null.");
            Check(inputs[i].Spec, array.DType, array.Layout.Dimensions);
            CheckRows(arrays[0], array, inputs[i].Spec);
            positions = Math.Max(positions, Engine.Positions(array.DType, array.Layout.Dimensions, array.Size));
        }

        if (arrays.Length > 0 && HasNoRows(arrays[0].Layout.Dimensions))
        {
            return [.. Outputs.Select(spec => (spec.Name, NDArray.Zeros([0, .. spec.Shape![1..].Select(length => length ?? 0)], NativeTensor.HeldAs(spec.DType))))];
        }

        using Shutdown.Visit visit = Shutdown.EnterPython();
        nint[] values = new nint[inputs.Length], results = new nint[outputs.Length];
        try
        {
            for (int i = 0; i < arrays.Length; i++)
            {
                values[i] = NativeTensor.From(arrays[i]);
            }

            engine.Run(values, results, positions, inputs);
            var named = new (string, NDArray)[outputs.Length];
            for (int i = 0; i < named.Length; i++)
            {
                named[i] = (outputs[i].Spec.Name, NativeTensor.ToNDArray(results[i]));
            }

            return named;
        }
        finally
        {
            Array.ForEach(results, Native.DeleteTensor);
            Array.ForEach(values, NativeTensor.DeleteInput);
        }
    }

    /// <summary>An empty batch is answered without TensorFlow, some of whose kernels fail on one.</summary>
    private bool HasNoRows(ReadOnlySpan<int> shape) =>
        shape is [0, ..] && isFromKeras && Array.TrueForAll(outputs, static output => output.Spec.Shape is { Rank: > 0 } known && known[0] == Shape.Unknown);

    private void CheckRows(NDArray first, NDArray array, TensorSpec spec)
    {
        if (!Fills(array.Size, array.Layout.Dimensions))
        {
            throw new ArgumentException($"The input \"{spec.Name}\" has axes too long for TensorFlow: {array.Shape}.");
        }

        // TensorFlow would broadcast a single row, and say nothing.
        if (isFromKeras && array.Layout.Dimensions is [int rows, ..] && first.Layout.Dimensions is [int expected, ..] && rows != expected)
        {
            throw new ArgumentException($"The input \"{spec.Name}\" has {rows} rows, but \"{inputs[0].Spec.Name}\" has {expected}.");
        }
    }

    private NDArray[] Arrange(Data x)
    {
        if (x.Value is IArgument)
        {
            throw new ArgumentException("A Predictor takes arrays. Enumerate the dataset for its batches.", nameof(x));
        }

        if (x.Value is Dictionary<string, NDArray> named)
        {
            return ArrangeByName(named);
        }

        NDArray[] arrays = x.Value as NDArray[] ?? [x.Value as NDArray ?? ((Tensor)x.Value!).ToNDArray()];
        if (arrays.Length != inputs.Length)
        {
            throw new ArgumentException($"The model takes {inputs.Length} input(s), [{string.Join(", ", Inputs)}], but received {arrays.Length}.");
        }

        return arrays.Length == 1 || isFromKeras
            ? arrays
            : throw new ArgumentException($"The SavedModel does not order its inputs. Pass them by name: [{string.Join(", ", Inputs)}].");
    }

    private NDArray[] ArrangeByName(Dictionary<string, NDArray> named)
    {
        var arrays = new NDArray[inputs.Length];
        List<string> problems = [];
        foreach ((string name, NDArray array) in named)
        {
            // TensorFlow makes the name of an input an identifier.
            int position = PositionOf(name) is >= 0 and int exact ? exact : PositionOf(NotInIdentifiers().Replace(name, "_"));
            if (position < 0 || arrays[position] is not null)
            {
                problems.Add($"\"{name}\" is unknown");
                continue;
            }

            arrays[position] = array;
        }

        problems.AddRange(inputs.Where((_, i) => arrays[i] is null).Select(input => $"\"{input.Spec.Name}\" is missing"));
        return problems.Count == 0
            ? arrays
            : throw new ArgumentException($"The input {string.Join(" and ", problems)}. The model takes [{string.Join(", ", Inputs)}].");
    }

    private int PositionOf(string name) => Array.FindIndex(inputs, input => input.Spec.Name == name);
}
