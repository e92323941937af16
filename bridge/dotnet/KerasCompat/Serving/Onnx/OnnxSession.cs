using System.Runtime.InteropServices;
using System.Text;
using static KerasCompat.OnnxApi;
using static KerasCompat.OnnxFunction;

namespace KerasCompat;

/// <summary>An OrtSession. As a safe handle, it is freed only when its last call has returned.</summary>
internal sealed unsafe class OnnxSession : SafeHandle
{
    // Long enough to bridge the gap between nodes and between calls in a loop, so that an idle service burns no core.
    private const string SpinMicroseconds = "1000";

    private readonly long weightBytes;
    private readonly nint[] inputNames = [], outputNames = [];

    /// <param name="file">The model.</param>
    /// <param name="threads">The threads of one call, or 0 for one on each core.</param>
    /// <param name="isForSmallCalls">Whether to do without the memory pools, at whose locks short calls would queue.</param>
    public OnnxSession(OnnxFile file, int threads, bool isForSmallCalls)
        : base(0, ownsHandle: true)
    {
        try
        {
            SetHandle(Create(file.Location, threads, isForSmallCalls));
            GC.AddMemoryPressure(weightBytes = file.WeightBytes);
            List<(string Name, TensorSpec? Spec)> inputs = Describe(file, SessionGetInputCount, SessionGetInputName, SessionGetInputTypeInfo);
            Inputs = [.. inputs.Select(input =>
                input.Spec ?? throw new InvalidDataException($"The input \"{input.Name}\" is not a dense tensor of numbers, bools or strings"))];
            Outputs = [.. Describe(file, SessionGetOutputCount, SessionGetOutputName, SessionGetOutputTypeInfo)
                .Select(output => file.IsSequenceOfMaps(output.Name) ? new(output.Name, DType.Float32, [null, null]) : output.Spec).OfType<TensorSpec>()];
            (inputNames, outputNames) = (NativeNames(Inputs), NativeNames(Outputs));
        }
        catch
        {
            Dispose();
            throw;
        }
    }

    public TensorSpec[] Inputs { get; }

    /// <summary>Without those that an <see cref="NDArray"/> cannot hold.</summary>
    public TensorSpec[] Outputs { get; }

    public override bool IsInvalid => handle == 0;

    /// <summary>Keeps the session alive. A result may lie in its memory, so this must outlast that.</summary>
    public Lease Borrow() => new(this);

    /// <summary>The caller holds a <see cref="Lease"/>, and releases the results.</summary>
    public void Run(ReadOnlySpan<nint> values, Span<nint> results, CancellationToken cancellation)
    {
        using Owned options = new(cancellation.CanBeCanceled ? Get(CreateRunOptions) : 0, ReleaseRunOptions);
        using CancellationTokenRegistration stopping = cancellation.CanBeCanceled ? StopOn(options, cancellation) : default;
        fixed (nint* feeds = inputNames, fed = values, fetches = outputNames, fetched = results)
        {
            Call(OnnxFunction.Run, handle, options, (nint)feeds, (nint)fed, values.Length, (nint)fetches, results.Length, (nint)fetched);
        }
    }

    protected override bool ReleaseHandle()
    {
        if (!Shutdown.HasFinished)
        {
            using Shutdown.Visit visit = Shutdown.EnterPython();
            Release(ReleaseSession, handle);
            Array.ForEach([.. inputNames, .. outputNames], Marshal.FreeCoTaskMem);
            GC.RemoveMemoryPressure(weightBytes);
        }

        return true;
    }

    private static CancellationTokenRegistration StopOn(nint options, CancellationToken cancellation) =>
        cancellation.Register(() => Call(RunOptionsSetTerminate, options));

    private static nint[] NativeNames(TensorSpec[] specs) => Array.ConvertAll(specs, spec => Marshal.StringToCoTaskMemUTF8(spec.Name));

    private static nint Create(string path, int threads, bool isForSmallCalls)
    {
        using Owned options = new(Get(CreateSessionOptions), ReleaseSessionOptions);
        Call(SetSessionLogSeverityLevel, options, FatalLogLevel);
        Call(SetIntraOpNumThreads, options, threads);
        if (isForSmallCalls)
        {
            Call(DisableCpuMemArena, options);
            Call(DisableMemPattern, options);
        }

        byte[] nativePath = OperatingSystem.IsWindows() ? Encoding.Unicode.GetBytes(path + '\0') : NativeHost.CString(path);
        fixed (byte* key = "session.intra_op.spin_duration_us\0"u8, value = NativeHost.CString(SpinMicroseconds), location = nativePath)
        {
            Call(AddSessionConfigEntry, options, (nint)key, (nint)value); // a release that lacks the key ignores it
            return Get(CreateSession, OnnxApi.Environment, (nint)location, options);
        }
    }

    /// <summary>The inputs or the outputs. The spec is null for what is not a tensor of a type that .NET has.</summary>
    private List<(string Name, TensorSpec? Spec)> Describe(OnnxFile file, OnnxFunction getCount, OnnxFunction getName, OnnxFunction getType)
    {
        List<(string, TensorSpec?)> described = [];
        for (nint i = 0, count = Get(getCount, handle); i < count; i++)
        {
            nint text = Get(getName, handle, i, Allocator);
            string name = Marshal.PtrToStringUTF8(text)!;
            Call(AllocatorFree, Allocator, text);
            using Owned type = new(Get(getType, handle, i), ReleaseTypeInfo);
            nint info = Get(GetOnnxTypeFromTypeInfo, type) == OnnxValue.TensorKind ? Get(CastTypeInfoToTensorInfo, type) : 0;
            if (info != 0 && OnnxValue.TypeOf(info) is DType dtype)
            {
                int[] shape = OnnxValue.ShapeOf(info);
                described.Add((name, new(name, dtype, shape.Length > 0 || file.DeclaresShape(name) ? new Shape(shape) : null)));
            }
            else
            {
                described.Add((name, null));
            }
        }

        return described;
    }

    internal readonly struct Lease : IDisposable
    {
        public Lease(OnnxSession session)
        {
            bool added = false;
            session.DangerousAddRef(ref added);
            Session = session;
        }

        public OnnxSession Session { get; }

        public void Dispose() => Session.DangerousRelease();
    }
}
