using System.Runtime.InteropServices;

namespace KerasCompat;

/// <summary>Loads ONNX Runtime's native library, once for the process.</summary>
internal static unsafe class OnnxLibrary
{
    private const string Variable = "KERAS_COMPAT_ONNXRUNTIME";
    private const uint ApiVersion = 15; // the first that takes strings with zero bytes in them

    // The wheel's file has a version in its name, and that of Microsoft's NuGet package has none.
    private static readonly LibrarySearch Search = new(
        "ONNX Runtime",
        OperatingSystem.IsWindows() ? "onnxruntime.dll" : OperatingSystem.IsMacOS() ? "libonnxruntime.*dylib" : "libonnxruntime.so*",
        "onnxruntime/capi",
        Variable,
        "Put it beside the application with `keras-compat add-runtime FOLDER`, or reference the package Microsoft.ML.OnnxRuntime, "
        + $"or set {Variable} or the library argument to its folder.");

    private static readonly Lock Gate = new();

    /// <summary>Null until it is loaded.</summary>
    public static string? Version { get; private set; }

    public static void Load(string? configured)
    {
        lock (Gate)
        {
            if (Version is not null)
            {
                return;
            }

            string path = Search.Find(configured);
            NativeHost.SetDefaultVariable("ORT_DISABLE_TELEMETRY", "1"); // or it reports each model to its maker, over the network
            ApiBase* entry = Open(path);
            string version = Marshal.PtrToStringUTF8(entry->GetVersionString())!;

            // Asked for an API that it lacks, the library would print a complaint.
            bool isTooOld = System.Version.TryParse(version, out Version? parsed) && parsed < new Version(1, (int)ApiVersion);
            OnnxApi.Start(isTooOld ? throw new KerasException($"{path} is ONNX Runtime {version}. Expected 1.{ApiVersion} or later.") : entry->GetApi(ApiVersion));
            NativeHost.FinishCallsAtExit();
            Version = version;
        }
    }

    private static ApiBase* Open(string path)
    {
        try
        {
            return ((delegate* unmanaged<ApiBase*>)NativeLibrary.GetExport(NativeLibrary.Load(path), "OrtGetApiBase"))();
        }
        catch (Exception error) when (error is DllNotFoundException or BadImageFormatException or EntryPointNotFoundException)
        {
            throw new KerasException($"{path} cannot be loaded. {error.Message}", inner: error);
        }
    }

    /// <summary>OrtApiBase.</summary>
    [StructLayout(LayoutKind.Sequential)]
    private readonly struct ApiBase
    {
        public readonly delegate* unmanaged<uint, nint*> GetApi;
        public readonly delegate* unmanaged<nint> GetVersionString;
    }
}
