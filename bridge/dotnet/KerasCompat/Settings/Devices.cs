namespace KerasCompat;

/// <summary>The processors that TensorFlow runs on.</summary>
public static class Devices
{
    /// <summary>The visible devices, such as <c>"CPU:0"</c> and <c>"GPU:0"</c>.</summary>
    /// <returns>Their names.</returns>
    public static IReadOnlyList<string> List() => Py.Call<string[]>("runtime.settings.list_devices");

    /// <summary>Places new variables and ops on a device until the result is disposed. It follows awaits.</summary>
    /// <param name="device">A name such as <c>"CPU:0"</c>.</param>
    /// <returns>What ends the placement when it is disposed.</returns>
    /// <exception cref="ArgumentException">There is no such device.</exception>
    public static IDisposable Use(string device) => Ambient.Open(Py.Call<Opaque>("runtime.settings.device_scope", Arguments.Required(device)));

    /// <summary>Hides every GPU. It must come before the first tensor or layer.</summary>
    /// <exception cref="InvalidOperationException">TensorFlow has set up its devices already.</exception>
    public static void UseCpuOnly() => Py.Call("runtime.settings.use_cpu_only");

    /// <summary>Takes GPU memory as it is needed, not all at once. It must come before the first tensor or layer.</summary>
    /// <exception cref="InvalidOperationException">TensorFlow has set up its devices already.</exception>
    public static void EnableMemoryGrowth() => Py.Call("runtime.settings.enable_memory_growth");
}
