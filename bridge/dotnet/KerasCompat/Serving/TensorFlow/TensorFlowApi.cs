using System.Runtime.InteropServices;

namespace KerasCompat;

/// <summary>The part of TensorFlow's C API that serving uses. <see cref="TensorFlowLibrary.Load"/> must come first.</summary>
internal static unsafe partial class TensorFlowApi
{
    public const string Library = "tensorflow";

    [LibraryImport(Library, EntryPoint = "TF_NewStatus")]
    public static partial nint NewStatus();

    [LibraryImport(Library, EntryPoint = "TF_DeleteStatus")]
    public static partial void DeleteStatus(nint status);

    [LibraryImport(Library, EntryPoint = "TF_GetCode")]
    public static partial int GetCode(nint status);

    [LibraryImport(Library, EntryPoint = "TF_Message")]
    public static partial nint Message(nint status);

    [LibraryImport(Library, EntryPoint = "TF_NewGraph")]
    public static partial nint NewGraph();

    [LibraryImport(Library, EntryPoint = "TF_DeleteGraph")]
    public static partial void DeleteGraph(nint graph);

    [LibraryImport(Library, EntryPoint = "TF_NewImportGraphDefOptions")]
    public static partial nint NewImportOptions();

    [LibraryImport(Library, EntryPoint = "TF_DeleteImportGraphDefOptions")]
    public static partial void DeleteImportOptions(nint options);

    [LibraryImport(Library, EntryPoint = "TF_GraphImportGraphDef")]
    public static partial void ImportGraph(nint graph, in Buffer graphDef, nint options, nint status);

    [LibraryImport(Library, EntryPoint = "TF_GraphOperationByName", StringMarshalling = StringMarshalling.Utf8)]
    public static partial nint OperationByName(nint graph, string name);

    [LibraryImport(Library, EntryPoint = "TF_OperationNumOutputs")]
    public static partial int OutputCount(nint operation);

    [LibraryImport(Library, EntryPoint = "TF_OperationOutputType")]
    public static partial int OutputType(Port output);

    [LibraryImport(Library, EntryPoint = "TF_GraphGetTensorNumDims")]
    public static partial int InferredRank(nint graph, Port output, nint status);

    [LibraryImport(Library, EntryPoint = "TF_GraphGetTensorShape")]
    public static partial void InferredShape(nint graph, Port output, Span<long> dimensions, int rank, nint status);

    [LibraryImport(Library, EntryPoint = "TF_NewSessionOptions")]
    public static partial nint NewSessionOptions();

    [LibraryImport(Library, EntryPoint = "TF_DeleteSessionOptions")]
    public static partial void DeleteSessionOptions(nint options);

    [LibraryImport(Library, EntryPoint = "TF_SetConfig")]
    public static partial void SetConfig(nint options, ReadOnlySpan<byte> config, nuint length, nint status);

    [LibraryImport(Library, EntryPoint = "TF_NewSession")]
    public static partial nint NewSession(nint graph, nint options, nint status);

    [LibraryImport(Library, EntryPoint = "TF_LoadSessionFromSavedModel", StringMarshalling = StringMarshalling.Utf8)]
    public static partial nint LoadSession(nint options, nint runOptions, string folder, string[] tags, int tagCount, nint graph, nint metaGraph, nint status);

    [LibraryImport(Library, EntryPoint = "TF_SessionRun")]
    public static partial void Run(
        TensorFlowSession session, nint runOptions, ReadOnlySpan<Port> inputs, ReadOnlySpan<nint> inputValues, int inputCount,
        ReadOnlySpan<Port> outputs, Span<nint> outputValues, int outputCount, ReadOnlySpan<nint> targets, int targetCount, nint metadata, nint status);

    [LibraryImport(Library, EntryPoint = "TF_CloseSession")]
    public static partial void CloseSession(nint session, nint status);

    [LibraryImport(Library, EntryPoint = "TF_DeleteSession")]
    public static partial void DeleteSession(nint session, nint status);

    [LibraryImport(Library, EntryPoint = "TF_AllocateTensor")]
    public static partial nint AllocateTensor(int type, ReadOnlySpan<long> dimensions, int rank, nuint bytes);

    [LibraryImport(Library, EntryPoint = "TF_DeleteTensor")]
    public static partial void DeleteTensor(nint tensor);

    [LibraryImport(Library, EntryPoint = "TF_TensorType")]
    public static partial int TensorType(nint tensor);

    [LibraryImport(Library, EntryPoint = "TF_NumDims")]
    public static partial int Rank(nint tensor);

    [LibraryImport(Library, EntryPoint = "TF_Dim")]
    public static partial long Dimension(nint tensor, int axis);

    [LibraryImport(Library, EntryPoint = "TF_TensorElementCount")]
    public static partial long ElementCount(nint tensor);

    [LibraryImport(Library, EntryPoint = "TF_TensorData")]
    public static partial byte* TensorData(nint tensor);

    [LibraryImport(Library, EntryPoint = "TF_StringInit")]
    public static partial void StringInit(byte* text);

    [LibraryImport(Library, EntryPoint = "TF_StringCopy")]
    public static partial void StringCopy(byte* text, ReadOnlySpan<byte> source, nuint length);

    [LibraryImport(Library, EntryPoint = "TF_StringGetDataPointer")]
    public static partial byte* StringData(byte* text);

    [LibraryImport(Library, EntryPoint = "TF_StringGetSize")]
    public static partial nuint StringLength(byte* text);

    [LibraryImport(Library, EntryPoint = "TF_StringDealloc")]
    public static partial void StringFree(byte* text);

    /// <summary>TF_Output: one output of an operation.</summary>
    internal readonly record struct Port(nint Operation, int Index);

    /// <summary>TF_Buffer.</summary>
    internal readonly record struct Buffer(nint Data, nuint Length, nint Deallocator = 0);

    /// <summary>TF_Status.</summary>
    internal readonly struct Status() : IDisposable
    {
        private const int InvalidArgument = 3, PermissionDenied = 7, ResourceExhausted = 8, OutOfRange = 11, DataLoss = 15;

        public nint Pointer { get; } = NewStatus();

        public bool IsOk => GetCode(Pointer) == 0;

        public bool BlamesArguments => GetCode(Pointer) is InvalidArgument or OutOfRange;

        /// <summary>The cause, without the path to the node that follows it.</summary>
        public string Cause => Marshal.PtrToStringUTF8(Message(Pointer))!.Split("\n\t")[0].Trim().TrimEnd('.');

        /// <summary>Why a model did not load. Only a read that fell short or failed its checksum is called damage.</summary>
        public Exception LoadingFailure() => GetCode(Pointer) switch
        {
            PermissionDenied => new UnauthorizedAccessException($"{Cause}."),
            ResourceExhausted => new IOException($"{Cause}."),
            DataLoss or OutOfRange => new InvalidDataException($"Its variables are truncated or damaged: {Cause}"),
            _ when Cause.Contains("Op type not registered '", StringComparison.Ordinal) => new InvalidDataException(
                $"It uses the op {Cause.Split("not registered '")[1].Split('\'')[0]}, which TensorFlow's own library lacks. "
                + "Export the model without it, or call it through Model.Load once Python has imported the op's package"),
            _ => new InvalidDataException($"TensorFlow refuses it: {Cause}"),
        };

        public void Dispose() => DeleteStatus(Pointer);
    }
}
