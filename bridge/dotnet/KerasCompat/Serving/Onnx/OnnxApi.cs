using System.Runtime.InteropServices;

namespace KerasCompat;

/// <summary>
/// Calls ONNX Runtime, once <see cref="OnnxLibrary.Load"/> has run. Every argument of its functions is a pointer
/// or an integer, so one type serves for all. A function that fails throws <see cref="OnnxException"/>.
/// </summary>
internal static unsafe class OnnxApi
{
    /// <summary>Errors reach the caller as exceptions, so only what is fatal is logged.</summary>
    public const int FatalLogLevel = 4;

    private static nint* table;

    /// <summary>The OrtEnv. Like the next two, it lives as long as the process.</summary>
    public static nint Environment { get; private set; }

    public static nint Allocator { get; private set; }

    public static nint CpuMemory { get; private set; }

    public static void Start(nint* functions)
    {
        table = functions;
        fixed (byte* name = "KerasCompat\0"u8)
        {
            Environment = Get(OnnxFunction.CreateEnv, FatalLogLevel, (nint)name);
        }

        Allocator = Get(OnnxFunction.GetAllocatorWithDefaultOptions);
        CpuMemory = Get(OnnxFunction.CreateCpuMemoryInfo, 0, 0);
    }

    /// <summary>Calls a function that returns a status.</summary>
    public static void Call(OnnxFunction function, params ReadOnlySpan<nint> a)
    {
        nint address = table[(int)function];
        nint status = a.Length switch
        {
            1 => ((delegate* unmanaged<nint, nint>)address)(a[0]),
            2 => ((delegate* unmanaged<nint, nint, nint>)address)(a[0], a[1]),
            3 => ((delegate* unmanaged<nint, nint, nint, nint>)address)(a[0], a[1], a[2]),
            4 => ((delegate* unmanaged<nint, nint, nint, nint, nint>)address)(a[0], a[1], a[2], a[3]),
            5 => ((delegate* unmanaged<nint, nint, nint, nint, nint, nint>)address)(a[0], a[1], a[2], a[3], a[4]),
            7 => ((delegate* unmanaged<nint, nint, nint, nint, nint, nint, nint, nint>)address)(a[0], a[1], a[2], a[3], a[4], a[5], a[6]),
            8 => ((delegate* unmanaged<nint, nint, nint, nint, nint, nint, nint, nint, nint>)address)(a[0], a[1], a[2], a[3], a[4], a[5], a[6], a[7]),
            _ => throw new System.Diagnostics.UnreachableException(),
        };
        if (status != 0)
        {
            throw Failure(status);
        }
    }

    /// <summary>Calls a function whose last parameter receives a pointer, a size or an enum.</summary>
    public static nint Get(OnnxFunction function, params ReadOnlySpan<nint> arguments)
    {
        nint result = 0; // an enum fills only the low half, on the little-endian machines that have the library
        Span<nint> all = stackalloc nint[arguments.Length + 1];
        arguments.CopyTo(all);
        all[^1] = (nint)(&result);
        Call(function, all);
        return result;
    }

    /// <summary>Null is allowed.</summary>
    public static void Release(OnnxFunction function, nint pointer) => ((delegate* unmanaged<nint, void>)table[(int)function])(pointer);

    private static OnnxException Failure(nint status)
    {
        using Owned owned = new(status, OnnxFunction.ReleaseStatus);
        int code = ((delegate* unmanaged<nint, int>)table[(int)OnnxFunction.GetErrorCode])(status);
        return new(code, Marshal.PtrToStringUTF8(((delegate* unmanaged<nint, nint>)table[(int)OnnxFunction.GetErrorMessage])(status))!);
    }

    /// <summary>An object of the library, and the function that frees it.</summary>
    internal readonly struct Owned(nint pointer, OnnxFunction release) : IDisposable
    {
        public static implicit operator nint(Owned owned) => owned.Pointer;

        private nint Pointer => pointer;

        public void Dispose() => Release(release, pointer);
    }
}
