using System.Runtime.InteropServices;

namespace KerasCompat;

/// <summary>A TF_Session for one signature. As a safe handle, it is freed only when its last call has returned.</summary>
internal sealed unsafe class Session : SafeHandle
{
    // Fields of ConfigProto and its Experimental.
    private const int DeviceCountField = 1, IntraOpThreadsField = 2, InterOpThreadsField = 5, SoftPlacementField = 7, ExperimentalField = 16;
    private const int ExecutorField = 3;

    private static readonly Lock Creating = new();

    private readonly nint graph = Native.NewGraph();
    private readonly Native.Port[] inputs, outputs;
    private readonly long weightBytes;

    /// <param name="model">The signature to run.</param>
    /// <param name="frozenGraph">What to run in place of the folder's graph and variables.</param>
    /// <param name="onCallersThread">Whether a call does all its work itself. Waking a thread costs more than a small model's arithmetic.</param>
    public Session(SavedModelFolder model, byte[]? frozenGraph, bool onCallersThread)
        : base(0, ownsHandle: true)
    {
        try
        {
            using Native.Status status = new();
            if (frozenGraph is not null)
            {
                Import(frozenGraph, status);
            }

            SetHandle(!status.IsOk ? 0 : Create(onCallersThread, status, options => frozenGraph is null
                ? Native.LoadSession(options, 0, model.Location, model.Tags, model.Tags.Length, graph, 0, status.Pointer)
                : Native.NewSession(graph, options, status.Pointer)));
            if (IsInvalid)
            {
                throw new InvalidDataException($"Its graph, variables or assets are missing, truncated or damaged: {status.Cause}");
            }

            GC.AddMemoryPressure(weightBytes = model.WeightBytes);
            inputs = Array.ConvertAll(model.Inputs, input => Find(input.Tensor));
            outputs = Array.ConvertAll(model.Outputs, output => Find(output.Tensor));
        }
        catch
        {
            Dispose();
            throw;
        }
        finally
        {
            Native.DeleteGraph(graph); // it lives on until its session is deleted
        }
    }

    public static bool CanRunOnCallersThread => TensorFlowLibrary.SharesThreads is not null;

    public override bool IsInvalid => handle == 0;

    /// <summary>The caller deletes the results.</summary>
    public bool TryRun(ReadOnlySpan<nint> values, Span<nint> results, Native.Status status)
    {
        Native.Run(this, 0, inputs, values, inputs.Length, outputs, results, outputs.Length, 0, 0, 0, status.Pointer);
        return status.IsOk;
    }

    /// <summary>The values of tensors that need no input.</summary>
    public NDArray[] Fetch(string[] tensors)
    {
        using Native.Status status = new();
        nint[] results = new nint[tensors.Length];
        try
        {
            Native.Run(this, 0, [], [], 0, Array.ConvertAll(tensors, Find), results, results.Length, 0, 0, 0, status.Pointer);
            return status.IsOk ? Array.ConvertAll(results, NativeTensor.ToNDArray) : throw new InvalidDataException($"Its variables cannot be read: {status.Cause}");
        }
        finally
        {
            Array.ForEach(results, Native.DeleteTensor);
        }
    }

    protected override bool ReleaseHandle()
    {
        if (!Shutdown.HasFinished)
        {
            using Shutdown.Visit visit = Shutdown.EnterPython();
            using Native.Status status = new();
            Native.CloseSession(handle, status.Pointer);
            Native.DeleteSession(handle, status.Pointer);
            GC.RemoveMemoryPressure(weightBytes);
        }

        return true;
    }

    private static nint Create(bool onCallersThread, Native.Status status, Func<nint, nint> create)
    {
        Proto config = new Proto().Add(DeviceCountField, new Proto().Add(1, "GPU").Add(2, 0)).Add(SoftPlacementField, 1);
        if (onCallersThread)
        {
            config.Add(IntraOpThreadsField, 1).Add(InterOpThreadsField, -1).Add(ExperimentalField, new Proto().Add(ExecutorField, "SINGLE_THREADED_EXECUTOR"));
        }

        byte[] bytes = config.ToArray();
        nint options = Native.NewSessionOptions();
        Native.SetConfig(options, bytes, (nuint)bytes.Length, status.Pointer);
        lock (Creating)
        {
            // With the flag set, a request for one thread is either ignored or imposed on the whole process, training included.
            bool unused = false;
            bool* shares = onCallersThread ? TensorFlowLibrary.SharesThreads : &unused;
            (bool before, *shares) = (*shares, false);
            try
            {
                return create(options);
            }
            finally
            {
                *shares = before;
                Native.DeleteSessionOptions(options);
            }
        }
    }

    private void Import(byte[] graphDef, Native.Status status)
    {
        nint options = Native.NewImportOptions();
        fixed (byte* first = graphDef)
        {
            Native.ImportGraph(graph, new((nint)first, (nuint)graphDef.Length), options, status.Pointer);
        }

        Native.DeleteImportOptions(options);
    }

    private Native.Port Find(string tensor)
    {
        nint operation = Native.OperationByName(graph, NodeDef.Producer(tensor));
        string position = tensor.Split(':').ElementAtOrDefault(1) ?? "0";
        return operation != 0 && int.TryParse(position, out int index) && index >= 0 && index < Native.OutputCount(operation)
            ? new(operation, index)
            : throw new InvalidDataException($"Its graph has no tensor {tensor}");
    }
}
