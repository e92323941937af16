// Runs the cases of one suite for pytest: the one named as an argument, or each one named on standard input.
using System.Reflection;

if (args is [string only])
{
    await Run(only);
    Console.WriteLine(Marker("passed"));
    return;
}

while (Console.ReadLine() is string name)
{
    try
    {
        await Run(name);
        Console.WriteLine(Marker("passed"));
    }
    catch (Exception error)
    {
        Console.WriteLine($"{error}\n{(error.InnerException as KerasCompat.KerasException ?? error as KerasCompat.KerasException)?.PythonTraceback}");
        Console.WriteLine(Marker("failed"));
    }
}

static string Marker(string outcome) => $"\n@@ {outcome} {DateTimeOffset.UtcNow.ToUnixTimeMilliseconds()}";

static async Task Run(string name)
{
    MethodInfo method = Type.GetType(name.Split('.')[0], throwOnError: true)!.GetMethod(name.Split('.')[1])!;
    await (method.Invoke(null, BindingFlags.DoNotWrapExceptions, null, [], null) as Task ?? Task.CompletedTask);
}

/// <summary>A test that shares its process with the others of its suite.</summary>
[AttributeUsage(AttributeTargets.Method)]
internal sealed class CaseAttribute : Attribute;

/// <summary>A test with a process of its own, which must then exit promptly with code 0.</summary>
[AttributeUsage(AttributeTargets.Method)]
internal sealed class IsolatedAttribute : Attribute;
