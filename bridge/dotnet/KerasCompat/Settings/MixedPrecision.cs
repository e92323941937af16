namespace KerasCompat;

/// <summary>The dtype policy of new layers, on every thread.</summary>
public static class MixedPrecision
{
    /// <summary>The policy's name.</summary>
    /// <returns>Such as <c>"float32"</c>.</returns>
    public static string GlobalPolicy() => Py.Call<string>("runtime.settings.policy_name");

    /// <summary>Sets it, to <c>"mixed_float16"</c>, <c>"mixed_bfloat16"</c> or a dtype.</summary>
    /// <param name="policy">The policy of the layers that are made from now on.</param>
    /// <exception cref="ArgumentException">There is no such policy.</exception>
    public static void SetGlobalPolicy(DTypePolicy policy) => Py.ChangeSettings("kc.mixed_precision.set_global_policy", Arguments.Required(policy));
}
