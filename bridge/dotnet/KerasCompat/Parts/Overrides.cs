using System.Reflection;

namespace KerasCompat;

/// <summary>Tells which of our virtual methods a user's class overrides. Keras's own code runs for the rest.</summary>
internal static class Overrides
{
    public static bool Any(Handle part, params string[] names) =>
        part.GetType().GetMethods(BindingFlags.Instance | BindingFlags.Public | BindingFlags.NonPublic)
            .Any(method => names.Contains(method.Name) && !IsOurs(method) && IsOurs(method.GetBaseDefinition()));

    private static bool IsOurs(MethodInfo method) => method.DeclaringType!.Assembly == typeof(Overrides).Assembly;
}
