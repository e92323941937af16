using System.Runtime.InteropServices;

namespace KerasCompat;

/// <summary>Loads the native library of TensorFlow's wheel, once for the process.</summary>
internal static unsafe class TensorFlowLibrary
{
    private const string Variable = "KERAS_COMPAT_TENSORFLOW";

    // The one private name that serving uses: tensorflow::LocalDevice::use_global_threadpool_.
    private const string SharesThreadsSymbol = "_ZN10tensorflow11LocalDevice22use_global_threadpool_E";

    private static readonly string FileName =
        OperatingSystem.IsWindows() ? "_pywrap_tensorflow_common.dll" : OperatingSystem.IsMacOS() ? "libtensorflow_cc.2.dylib" : "libtensorflow_cc.so.2";

    private static readonly string FolderInWheel = OperatingSystem.IsWindows() ? @"tensorflow\python" : "tensorflow";

    private static readonly LibrarySearch Search = new(
        $"TensorFlow {Facts.TensorFlowSeries}",
        FileName,
        FolderInWheel,
        Variable,
        $"Set {Variable}, or the library argument, to the {FolderInWheel} folder of that wheel.");

    private static readonly Lock Gate = new();
    private static nint handle;

    /// <summary>
    /// TensorFlow's flag that makes a new session share the process's threads, whose number the first
    /// session fixed. Null if this build does not export it.
    /// </summary>
    public static bool* SharesThreads => NativeLibrary.TryGetExport(handle, SharesThreadsSymbol, out nint address) ? (bool*)address : null;

    public static void Load(string? configured)
    {
        lock (Gate)
        {
            if (handle != 0)
            {
                return;
            }

            // A second copy would register every op again, which aborts the process.
            string path = NativeHost.LoadedLibraries().FirstOrDefault(loaded => Path.GetFileName(loaded) == FileName) ?? Search.Find(configured, Objection);
            NativeHost.SetDefaultVariable("TF_CPP_MIN_LOG_LEVEL", "3"); // errors reach the caller as exceptions
            handle = Open(path);
            NativeLibrary.SetDllImportResolver(typeof(TensorFlowApi).Assembly, (name, _, _) => name == TensorFlowApi.Library ? handle : 0);
            NativeHost.FinishCallsAtExit();
        }
    }

    private static string? Objection(string library) => WheelVersion(library) is string version && !IsSupported(version) ? $"it has TensorFlow {version}" : null;

    /// <summary>Null where the library has been copied out of its wheel.</summary>
    private static string? WheelVersion(string library) =>
        FoldersAbove(library).Take(2).FirstOrDefault(folder => folder.Name == "tensorflow")?.Parent is DirectoryInfo packages
            ? packages.EnumerateDirectories("tensorflow*.dist-info").Select(folder => Path.GetFileNameWithoutExtension(folder.Name).Split('-'))
                .FirstOrDefault(parts => parts is ["tensorflow" or "tensorflow_cpu" or "tensorflow_intel", _])?[1]
            : null;

    private static IEnumerable<DirectoryInfo> FoldersAbove(string path)
    {
        for (DirectoryInfo? folder = Directory.GetParent(path); folder is not null; folder = folder.Parent)
        {
            yield return folder;
        }
    }

    /// <summary>Windows's build links to the libraries of the Python that it is installed in, though it runs no Python here.</summary>
    private static void LoadPythonFor(string library)
    {
        IEnumerable<string> pythons =
            from folder in FoldersAbove(library)
            let home = HomeOfEnvironment(Path.Combine(folder.FullName, "pyvenv.cfg")) ?? folder.FullName
            from version in Facts.PythonVersions
            select Path.Combine(home, $"python{version.Replace(".", "", StringComparison.Ordinal)}.dll");
        if (pythons.FirstOrDefault(File.Exists) is string python)
        {
            NativeLibrary.Load(python);
            NativeLibrary.Load(Path.Combine(Path.GetDirectoryName(python)!, "python3.dll"));
        }
    }

    private static string? HomeOfEnvironment(string settings) => File.Exists(settings)
        ? File.ReadLines(settings).Select(line => line.Split('=', 2, StringSplitOptions.TrimEntries)).FirstOrDefault(pair => pair is ["home", _])?[1]
        : null;

    private static bool IsSupported(string version) => version.StartsWith(Facts.TensorFlowSeries + ".", StringComparison.Ordinal);

    private static nint Open(string path)
    {
        try
        {
            if (OperatingSystem.IsWindows())
            {
                LoadPythonFor(path);
            }

            nint library = NativeLibrary.Load(path);
            string version = Marshal.PtrToStringUTF8(((delegate* unmanaged<nint>)NativeLibrary.GetExport(library, "TF_Version"))())!;
            return IsSupported(version) ? library : throw new KerasException($"{path} is TensorFlow {version}, not {Facts.TensorFlowSeries}.");
        }
        catch (Exception error) when (error is DllNotFoundException or BadImageFormatException or EntryPointNotFoundException)
        {
            string needed = OperatingSystem.IsWindows() ? "the Python that it was installed in" : "the wheel's framework library beside it";
            throw new KerasException($"{path} cannot be loaded. It needs {needed}. {error.Message}", inner: error);
        }
    }
}
