namespace KerasCompat;

/// <summary>The processors that TensorFlow runs on.</summary>
public static class Devices
{
    /// <summary>The visible devices, such as <c>"CPU:0"</c> and <c>"GPU:0"</c>.</summary>
    public static IReadOnlyList<string> List() => Py.Call<string[]>("settings.list_devices");

    /// <summary>Places new variables and ops on a device until the result is disposed. It follows awaits.</summary>
    public static IDisposable Use(string device) => Ambient.Open(Py.Call<Opaque>("settings.device_scope", Arguments.Required(device)));

    /// <summary>Hides every GPU. It must come before the first tensor or layer.</summary>
    public static void UseCpuOnly() => Py.Call("settings.use_cpu_only");

    /// <summary>Takes GPU memory as it is needed, not all at once. It must come before the first tensor or layer.</summary>
    public static void EnableMemoryGrowth() => Py.Call("settings.enable_memory_growth");
}

/// <summary>The dtype policy of new layers, on every thread.</summary>
public static class MixedPrecision
{
    /// <summary>The policy's name.</summary>
    public static string GlobalPolicy() => Py.Call<string>("settings.policy_name");

    /// <summary>Sets it, to <c>"mixed_float16"</c>, <c>"mixed_bfloat16"</c> or a dtype.</summary>
    public static void SetGlobalPolicy(DTypePolicy policy) => Py.ChangeSettings("kc.mixed_precision.set_global_policy", Arguments.Required(policy));
}

public static partial class Utils
{
    /// <summary>Seeds Keras, TensorFlow, NumPy and Python, on every thread, so that a run can be repeated.</summary>
    public static void SetRandomSeed(int seed) => Py.ChangeSettings("settings.set_random_seed", seed);

    /// <summary>Resets Keras's settings, and the counters behind automatic layer names, on every thread.</summary>
    /// <param name="freeMemory">Whether to run Python's collector too.</param>
    public static void ClearSession(bool freeMemory = true) => Py.ChangeSettings("kc.utils.clear_session", freeMemory);

    /// <summary>Writes an image of shape (height, width) or (height, width, channels). It needs Pillow.</summary>
    /// <param name="path">The file, whose extension gives the format.</param>
    /// <param name="image">The pixels.</param>
    /// <param name="scale">Whether to stretch the values to run from 0 to 255.</param>
    public static void SaveImage(string path, NDArray image, bool scale = true) =>
        Py.Call("pictures.save_image", Arguments.Required(path), Arguments.Required(image), scale);
}

/// <summary>The escape hatch, for the Python that this API does not bind.</summary>
public static class PythonEscape
{
    /// <summary>
    /// Evaluates an expression, in which <c>keras</c>, <c>tf</c>, <c>np</c> and <c>gradients</c> are
    /// defined. Given arguments, it calls the value with them: <c>Evaluate&lt;int&gt;("lambda layer: layer.units", dense)</c>.
    /// The expression is code, so pass users' text as an argument.
    /// </summary>
    /// <typeparam name="T">A number, string, NDArray, handle or JsonNode, or an array, tuple or dictionary of them.</typeparam>
    public static T Evaluate<T>(string expression, params object?[] arguments) =>
        Py.Call<T>("host.evaluate", [Arguments.Required(expression), .. arguments]);
}
