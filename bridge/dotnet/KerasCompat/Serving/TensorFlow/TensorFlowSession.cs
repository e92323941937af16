using System.Runtime.InteropServices;

namespace KerasCompat;

/// <summary>A TF_Session for one signature. As a safe handle, it is freed only when its last call has returned.</summary>
internal sealed unsafe class TensorFlowSession : SafeHandle
{
    // Fields of ConfigProto and its Experimental.
    private const int DeviceCountField = 1, IntraOpThreadsField = 2, InterOpThreadsField = 5, SoftPlacementField = 7, ExperimentalField = 16;
    private const int ExecutorField = 3;

    private static readonly Lock Creating = new();

    private readonly nint graph = TensorFlowApi.NewGraph();
    private readonly TensorFlowApi.Port[] inputs, outputs;
    private readonly long weightBytes;

    /// <param name="model">The signature to run.</param>
    /// <param name="threads">The threads of one call, or 0 to share those of the process.</param>
    /// <param name="isForSmallCalls">Whether to use the executor that has the least overhead, but lacks some features.</param>
    public TensorFlowSession(TensorFlowModel model, int threads, bool isForSmallCalls)
        : base(0, ownsHandle: true)
    {
        try
        {
            using TensorFlowApi.Status status = new();
            if (model.FrozenGraph is not null)
            {
                Import(model.FrozenGraph, status);
            }

            SetHandle(!status.IsOk ? 0 : Create(threads, isForSmallCalls, status, options => model.FrozenGraph is null
                ? TensorFlowApi.LoadSession(options, 0, model.Folder!, model.Tags, model.Tags.Length, graph, 0, status.Pointer)
                : TensorFlowApi.NewSession(graph, options, status.Pointer)));
            if (IsInvalid)
            {
                throw status.LoadingFailure();
            }

            GC.AddMemoryPressure(weightBytes = model.WeightBytes);
            if (model.Initializers.Length > 0)
            {
                Initialize(model.Initializers, status);
            }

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
            TensorFlowApi.DeleteGraph(graph); // it lives on until its session is deleted
        }
    }

    public static bool CanChooseThreads => TensorFlowLibrary.SharesThreads is not null;

    public override bool IsInvalid => handle == 0;

    /// <summary>The caller deletes the results.</summary>
    public bool TryRun(ReadOnlySpan<nint> values, Span<nint> results, TensorFlowApi.Status status)
    {
        TensorFlowApi.Run(this, 0, inputs, values, inputs.Length, outputs, results, outputs.Length, [], 0, 0, status.Pointer);
        return status.IsOk;
    }

    /// <summary>As the model declares it, or else as TensorFlow infers it.</summary>
    public TensorSpec Describe(Endpoint endpoint)
    {
        if (endpoint.Declared is not null)
        {
            return endpoint.Declared;
        }

        using TensorFlowApi.Status status = new();
        TensorFlowApi.Port port = Find(endpoint.Tensor);
        int rank = TensorFlowApi.InferredRank(graph, port, status.Pointer);
        long[] lengths = new long[Math.Max(rank, 0)];
        TensorFlowApi.InferredShape(graph, port, lengths, rank, status.Pointer);
        return Endpoint.SpecOf(endpoint.Name, TensorFlowApi.OutputType(port), rank < 0 ? null : lengths);
    }

    /// <summary>The values of tensors that need no input.</summary>
    public NDArray[] Fetch(string[] tensors)
    {
        using TensorFlowApi.Status status = new();
        nint[] results = new nint[tensors.Length];
        try
        {
            TensorFlowApi.Run(this, 0, [], [], 0, Array.ConvertAll(tensors, Find), results, results.Length, [], 0, 0, status.Pointer);
            return status.IsOk
                ? Array.ConvertAll(results, TensorFlowTensor.ToNDArray)
                : throw new InvalidDataException($"Its variables cannot be read: {status.Cause}");
        }
        finally
        {
            Array.ForEach(results, TensorFlowApi.DeleteTensor);
        }
    }

    protected override bool ReleaseHandle()
    {
        if (!Shutdown.HasFinished)
        {
            using Shutdown.Visit visit = Shutdown.EnterPython();
            using TensorFlowApi.Status status = new();
            TensorFlowApi.CloseSession(handle, status.Pointer);
            TensorFlowApi.DeleteSession(handle, status.Pointer);
            GC.RemoveMemoryPressure(weightBytes);
        }

        return true;
    }

    private static nint Create(int threads, bool isForSmallCalls, TensorFlowApi.Status status, Func<nint, nint> create)
    {
        Proto config = new Proto().Add(DeviceCountField, new Proto().Add(1, "GPU").Add(2, 0)).Add(SoftPlacementField, 1);
        bool hasOwnThreads = threads > 0 && CanChooseThreads;
        if (hasOwnThreads)
        {
            config.Add(IntraOpThreadsField, threads).Add(InterOpThreadsField, -1); // the caller's thread runs the nodes
        }

        if (isForSmallCalls)
        {
            config.Add(ExperimentalField, new Proto().Add(ExecutorField, "SINGLE_THREADED_EXECUTOR"));
        }

        byte[] bytes = config.ToArray();
        nint options = TensorFlowApi.NewSessionOptions();
        TensorFlowApi.SetConfig(options, bytes, (nuint)bytes.Length, status.Pointer);
        lock (Creating)
        {
            // With the flag set, a request for some threads is either ignored or imposed on the whole process, training included.
            bool unused = false;
            bool* shares = hasOwnThreads ? TensorFlowLibrary.SharesThreads : &unused;
            (bool before, *shares) = (*shares, false);
            try
            {
                return create(options);
            }
            finally
            {
                *shares = before;
                TensorFlowApi.DeleteSessionOptions(options);
            }
        }
    }

    private void Import(byte[] graphDef, TensorFlowApi.Status status)
    {
        nint options = TensorFlowApi.NewImportOptions();
        fixed (byte* first = graphDef)
        {
            TensorFlowApi.ImportGraph(graph, new((nint)first, (nuint)graphDef.Length), options, status.Pointer);
        }

        TensorFlowApi.DeleteImportOptions(options);
    }

    private void Initialize(string[] nodes, TensorFlowApi.Status status)
    {
        nint[] targets = Array.ConvertAll(nodes, node => TensorFlowApi.OperationByName(graph, node));
        TensorFlowApi.Run(this, 0, [], [], 0, [], [], 0, targets, targets.Length, 0, status.Pointer);
        if (!status.IsOk)
        {
            throw status.LoadingFailure();
        }
    }

    private TensorFlowApi.Port Find(string tensor)
    {
        nint operation = TensorFlowApi.OperationByName(graph, NodeDef.Producer(tensor));
        string position = tensor.Split(':').ElementAtOrDefault(1) ?? "0";
        return operation != 0 && int.TryParse(position, out int index) && index >= 0 && index < TensorFlowApi.OutputCount(operation)
            ? new(operation, index)
            : throw new InvalidDataException($"It has no tensor {tensor}");
    }
}
