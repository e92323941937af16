namespace KerasCompat;

/// <summary>Runs a signature or a frozen graph: small work on the caller's thread, and large work on TensorFlow's threads.</summary>
internal sealed class TensorFlowEngine : IEngine
{
    public const string EngineName = "tensorflow";

    private const long LargeWork = 8_000_000;

    private readonly TensorFlowSession pooled;
    private readonly TensorFlowSession? serial;
    private readonly Workload workload;
    private volatile bool serialWorks = true;

    public TensorFlowEngine(TensorFlowModel model, string? library, int threads)
    {
        TensorFlowLibrary.Load(library);
        using LiteralFolder folder = new(model.Folder);
        model = model with { Folder = folder.Location };
        workload = new(model.WeightBytes, LargeWork);
        pooled = new(model, threads, isForSmallCalls: false);
        try
        {
            if (Freezer.Freeze(model, pooled) is byte[] frozen)
            {
                model = model with { FrozenGraph = frozen };
                pooled.Dispose();
                pooled = new(model, threads, isForSmallCalls: false);
            }

            TensorSpec[] inputs = Array.ConvertAll(model.Inputs, pooled.Describe), outputs = Array.ConvertAll(model.Outputs, pooled.Describe);
            Description = new(inputs, outputs, model.InputsAreOrdered, model.HasRows, model.ClassNames, model.Metadata.AsReadOnly())
            {
                KeepsState = model.KeepsState(),
                Signature = model.Signature,
            };

            // Each session has its own variables, so a model that changes them gets only one.
            if (workload.CanBeSmall(inputs) && TensorFlowSession.CanChooseThreads && !Description.KeepsState)
            {
                serial = OpenSerial(model);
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
        nint[] values = new nint[inputs.Length], results = new nint[Description.Outputs.Length];
        try
        {
            for (int i = 0; i < inputs.Length; i++)
            {
                values[i] = TensorFlowTensor.From(inputs[i]);
            }

            Run(values, results, workload.IsSmall(inputs));
            return Array.ConvertAll(results, TensorFlowTensor.ToNDArray);
        }
        finally
        {
            Array.ForEach(results, TensorFlowApi.DeleteTensor);
            Array.ForEach(values, TensorFlowTensor.DeleteInput);
        }
    }

    public int Run<TInput, TOutput>(ReadOnlySpan<TInput> input, ReadOnlySpan<int> shape, Span<TOutput> output)
        where TInput : unmanaged
        where TOutput : unmanaged
    {
        nint value = TensorFlowTensor.From(input, shape), result = 0;
        try
        {
            Run(new(in value), new(ref result), workload.IsSmall(DType.Of<TInput>(), shape, input.Length));
            return TensorFlowTensor.CopyTo(result, Description.Outputs[0].Name, output);
        }
        finally
        {
            TensorFlowApi.DeleteTensor(result);
            TensorFlowApi.DeleteTensor(value);
        }
    }

    public void Dispose()
    {
        pooled.Dispose();
        serial?.Dispose();
    }

    /// <summary>Null if its executor cannot even restore the model, as with the variables of TensorFlow 1.</summary>
    private static TensorFlowSession? OpenSerial(TensorFlowModel model)
    {
        try
        {
            return new(model, 1, isForSmallCalls: true);
        }
        catch (InvalidDataException)
        {
            return null;
        }
    }

    private void Run(ReadOnlySpan<nint> inputs, Span<nint> results, bool isSmall)
    {
        using TensorFlowApi.Status status = new();
        bool triesSerial = isSmall && serial is not null && serialWorks;
        if (triesSerial && serial!.TryRun(inputs, results, status))
        {
            return;
        }

        if (!pooled.TryRun(inputs, results, status))
        {
            throw status.BlamesArguments ? InputRules.RefusedByModel(status.Cause, Description.Inputs) : new KerasException($"{status.Cause}.");
        }

        if (triesSerial)
        {
            serialWorks = false; // its executor lacks something, such as the control flow of TensorFlow 1
        }
    }
}
