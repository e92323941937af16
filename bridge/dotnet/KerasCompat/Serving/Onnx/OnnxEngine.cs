using System.Runtime.InteropServices;

namespace KerasCompat;

/// <summary>Runs an ONNX file: small work on the caller's thread, and large work on ONNX Runtime's threads. Numbers go in uncopied.</summary>
internal sealed unsafe class OnnxEngine : IEngine
{
    public const string EngineName = "onnxruntime";

    private const long LargeWork = 500_000;

    // With these, a small input and few weights can still mean much work.
    private static readonly string[] MultiplyingOps = ["Conv", "ConvTranspose", "ConvInteger", "QLinearConv", "Resize", "Upsample", "Loop", "Scan"];

    // These abort the process on a tensor with no elements.
    private static readonly string[] RecurrentOps = ["GRU", "LSTM", "DynamicQuantizeLSTM"];

    private readonly bool isRecurrent;
    private readonly OnnxSession pooled;
    private readonly OnnxSession? serial;
    private readonly Workload workload;

    public OnnxEngine(OnnxFile file, string? library, int threads, bool namesInputsAsIdentifiers)
    {
        OnnxLibrary.Load(library);
        workload = new(file.WeightBytes, LargeWork);
        isRecurrent = file.Ops.Overlaps(RecurrentOps);
        pooled = Open(file, threads, isForSmallCalls: false);
        try
        {
            TensorSpec[] inputs = namesInputsAsIdentifiers
                ? Array.ConvertAll(pooled.Inputs, input => input with { Name = InputRules.AsIdentifier(input.Name) })
                : pooled.Inputs;
            Description = pooled.Outputs.Length > 0
                ? new(inputs, pooled.Outputs, InputsAreOrdered: true, file.IsOurs || SharesFirstAxis(file), file.ClassNames, file.Metadata.AsReadOnly())
                : throw new InvalidDataException("None of its outputs is a dense tensor of numbers, bools or strings");
            if (workload.CanBeSmall(pooled.Inputs) && !file.Ops.Overlaps(MultiplyingOps))
            {
                serial = Open(file, 1, isForSmallCalls: true);
            }
        }
        catch
        {
            Dispose();
            throw;
        }
    }

    public string Name => EngineName;

    public ModelDescription Description { get; }

    public NDArray[] Run(NDArray[] inputs, CancellationToken cancellation)
    {
        using OnnxSession.Lease lease = Choose(workload.IsSmall(inputs));
        nint[] values = new nint[inputs.Length], results = new nint[Description.Outputs.Length];
        var pins = new GCHandle[inputs.Length];
        try
        {
            for (int i = 0; i < inputs.Length; i++)
            {
                CheckSize(i, inputs[i].Size);
                values[i] = inputs[i].DType == DType.String ? OnnxValue.FromStrings(inputs[i]) : Lend(inputs[i], out pins[i]);
            }

            lease.Session.Run(values, results, cancellation);
            return Array.ConvertAll(results, OnnxValue.ToNDArray);
        }
        catch (OnnxException error)
        {
            cancellation.ThrowIfCancellationRequested();
            throw Translate(error);
        }
        finally
        {
            Release(results);
            Release(values);
            foreach (GCHandle pin in pins)
            {
                if (pin.IsAllocated)
                {
                    pin.Free();
                }
            }
        }
    }

    public int Run<TInput, TOutput>(ReadOnlySpan<TInput> input, ReadOnlySpan<int> shape, Span<TOutput> output)
        where TInput : unmanaged
        where TOutput : unmanaged
    {
        CheckSize(0, input.Length);
        using OnnxSession.Lease lease = Choose(workload.IsSmall(DType.Of<TInput>(), shape, input.Length));
        nint value = 0, result = 0;
        fixed (TInput* data = input)
        {
            try
            {
                value = OnnxValue.Over(data, DType.Of<TInput>(), shape, input.Length);
                lease.Session.Run(new(in value), new(ref result), default);
                return OnnxValue.CopyTo(result, Description.Outputs[0].Name, output);
            }
            catch (OnnxException error)
            {
                throw Translate(error);
            }
            finally
            {
                Release(result, value);
            }
        }
    }

    public void Dispose()
    {
        pooled.Dispose();
        serial?.Dispose();
    }

    private static OnnxSession Open(OnnxFile file, int threads, bool isForSmallCalls)
    {
        try
        {
            return new(file, threads, isForSmallCalls);
        }
        catch (OnnxException error)
        {
            throw error.LacksMemory
                ? new InsufficientMemoryException($"{error.Cause}.")
                : new InvalidDataException($"ONNX Runtime {OnnxLibrary.Version} refuses it: {error.Cause}");
        }
    }

    private static nint Lend(NDArray array, out GCHandle pin)
    {
        NDArray whole = array.Layout.IsContiguous ? array : array.Copy();
        pin = GCHandle.Alloc(whole.Storage, GCHandleType.Pinned);
        fixed (byte* first = &whole.FirstByte())
        {
            return OnnxValue.Over(first, whole.DType, whole.Layout.Dimensions, whole.Size);
        }
    }

    private static void Release(params ReadOnlySpan<nint> values)
    {
        foreach (nint value in values)
        {
            OnnxApi.Release(OnnxFunction.ReleaseValue, value);
        }
    }

    /// <summary>Whether the file gives one name, such as "batch", to the first axis of all that it takes and gives.</summary>
    private bool SharesFirstAxis(OnnxFile file) =>
        pooled.Inputs.Concat(pooled.Outputs).Select(spec => file.FirstAxisName(spec.Name)).Distinct().ToArray() is [not ("" or "?" or "None")];

    private void CheckSize(int input, int size)
    {
        if (size == 0 && isRecurrent)
        {
            throw new ArgumentException($"The input \"{Description.Inputs[input].Name}\" is empty, which the model's recurrent layer cannot take.");
        }
    }

    private OnnxSession.Lease Choose(bool isSmall) => (isSmall ? serial ?? pooled : pooled).Borrow();

    private Exception Translate(OnnxException error) =>
        error.LacksMemory ? new InsufficientMemoryException($"{error.Cause}.")
        : error.BlamesArguments ? InputRules.RefusedByModel(error.Cause, Description.Inputs)
        : new KerasException($"{error.Cause}.");
}
